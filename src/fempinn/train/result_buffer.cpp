#include <fempinn/train/result_buffer.hpp>

#include <cmath>

namespace fempinn::detail {

SampleResult ResultBuffer::fetch(const Solver::Samples& samples, const Solver::Fields& fields, Index slot,
                                 const Units& units, double per_error) {
  values_.resize(size(samples.displacement.shape().inner(0) / 3, samples.young.shape().inner(0)));
  std::span<double> room = values_;
  const auto in_units = [&](const Variable& variable, double unit) {
    const Index count = variable.shape().inner(0);
    const std::span<double> values = room.first(count);
    room = room.subspan(count);
    variable.read(values, slot * count);
    for (double& value : values) value *= unit;
    return values;
  };
  return {.displacement = in_units(samples.displacement, units.displacement),
          .reaction = in_units(fields.reaction, units.force()),
          .internal_force = in_units(fields.internal_force, units.force()),
          .stress = in_units(fields.stress, units.stress()),
          .von_mises = in_units(fields.von_mises, units.stress()),
          .modulus = in_units(samples.young, units.modulus),
          .error_density = in_units(fields.error_density, per_error * per_error / std::pow(units.length, 3))};
}

}  // namespace fempinn::detail
