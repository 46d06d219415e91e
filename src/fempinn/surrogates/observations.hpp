#pragma once

#include <optional>

#include <fempinn/case/case.hpp>
#include <fempinn/train/sample_table.hpp>

namespace fempinn::detail {

/// Statistics of the values that are not NaN in the first `samples` of a field.
struct FieldStatistics {
  double root_mean_square = 0;
  double values_per_sample = 0;
};

/// `skip`, if it is not empty, is non-zero at the values to leave out.
FieldStatistics statistics_of(const SampleField& field, Index samples, std::span<const std::uint8_t> skip = {});

/// A source that gives the field over `unit`, or zeros if the case does not have it.
SampleTable::Source in_units(const SampleField& field, double unit);

/// Measurements of a nodal field, with gaps.
class Observations {
 public:
  /// `field` is [N, components], and `source` gives it in the units of the predictions.
  Observations(SampleTable& table, const std::string& name, const SampleField& field, Index components, Index samples,
               const SampleTable::Source& source);

  /// [B, 1, 1] in float64: the squared error over the measured values, relative to that of predicting zeros for an
  /// average sample. It is zero where nothing was measured.
  Tensor misfit(const Batch& batch, const Tensor& predicted) const;
  explicit operator bool() const { return field_.has_value(); }

 private:
  std::optional<SampleTable::Field> field_;
  double weight_ = 0;
};

}  // namespace fempinn::detail
