#include <fempinn/surrogates/observations.hpp>

#include <algorithm>
#include <cmath>

#include <fempinn/autodiff/autodiff.hpp>

namespace fempinn::detail {

FieldStatistics statistics_of(const SampleField& field, Index samples, std::span<const std::uint8_t> skip) {
  samples = std::min(samples, field.samples());
  std::vector<double> values(field.size());
  double squares = 0;
  double count = 0;
  for (Index sample = 0; sample < samples; ++sample) {
    field.read(sample, values);
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (std::isnan(values[k]) || (!skip.empty() && skip[k] != 0)) continue;
      squares += values[k] * values[k];
      ++count;
    }
  }
  if (count == 0) return {};
  return {std::sqrt(squares / count), count / static_cast<double>(samples)};
}

SampleTable::Source in_units(const SampleField& field, double unit) {
  return [field, unit](Index sample, std::span<double> values) {
    if (!field) return std::fill(values.begin(), values.end(), 0.0);
    field.read(sample, values);
    for (double& value : values) value /= unit;
  };
}

Observations::Observations(SampleTable& table, const std::string& name, const SampleField& field, Index components,
                           Index samples, const SampleTable::Source& source) {
  if (!field) return;
  const FieldStatistics measured = statistics_of(SampleField(samples, field.size(), source), samples);
  if (measured.values_per_sample == 0) return;
  field_ = table.add(name, {field.size() / components, components}, Draw::sample, source);
  const double scale = measured.root_mean_square > 0 ? measured.root_mean_square : 1;
  weight_ = 1 / (measured.values_per_sample * scale * scale);
}

Tensor Observations::misfit(const Batch& batch, const Tensor& predicted) const {
  if (!field_) return batch.tape.constant(0, DType::float64, {batch.size(), 1, 1});
  const Label label(batch.tape, "misfit");
  const Tensor measured = batch[*field_];
  const Tensor error = where(equal(measured, measured), predicted - measured, 0);
  return weight_ * cast(sum(square(error), {1, 2}, Keep::axes), DType::float64);
}

}  // namespace fempinn::detail
