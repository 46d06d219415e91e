#pragma once

#include <fempinn/case/scaled_case.hpp>
#include <fempinn/physics/small_strain/continuum.hpp>
#include <fempinn/solve/linear_solver.hpp>

namespace fempinn::detail {

/// Gives a variable values that are in the case's units.
inline void write_scaled(const Variable& variable, std::span<const double> values, double unit) {
  std::array<double, 4096> block;
  for (Index first = 0; first < std::ssize(values); first += std::ssize(block)) {
    const std::span own = values.subspan(first, std::min(std::ssize(block), std::ssize(values) - first));
    std::ranges::transform(own, block.begin(), [unit](double value) { return value / unit; });
    variable.write(std::span<const double>(block).first(own.size()), first);
  }
}

inline void write_fields(const Continuum::Fields& found, const Units& units, const LinearSolver::Fields& fields) {
  write_scaled(fields.stresses.corner_stress.values(), found.corner_stress, units.stress());
  write_scaled(fields.stresses.element_stress.values(), found.element_stress, units.stress());
  write_scaled(fields.stresses.element_energy.values(), found.element_energy, units.force() * units.displacement);
  if (fields.plastic_strain) fields.plastic_strain.write(found.plastic_strain);
}

/// One sample's values of a field in the case's units, or `absent` everywhere.
inline void read_sample(const SampleField& field, Index sample, std::span<const double> absent,
                        std::vector<double>& values) {
  values.assign(absent.begin(), absent.end());
  if (!field) return;
  values.resize(field.size());
  field.read(sample, values);
}

}  // namespace fempinn::detail
