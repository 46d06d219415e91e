#pragma once

#include <fempinn/case/results.hpp>
#include <fempinn/fem/unit_tensor.hpp>

namespace fempinn::detail {

/// A solver gives a scalar as the first axis of a displacement, and minus its flux as three of the stresses.
class ScalarFields {
 public:
  /// It allocates only for the first sample.
  void take(const SampleResult& solved) {
    const auto pick = [](std::span<const double> from, std::vector<double>& values) {
      values.resize(from.size() / 3);
      for (std::size_t node = 0; node < values.size(); ++node) values[node] = from[3 * node];
    };
    pick(solved.displacement, temperature_);
    pick(solved.reaction, reaction_);
    flux_.resize(solved.stress.size() / 2);
    for (std::size_t k = 0; k < flux_.size(); ++k)
      flux_[k] = 0 - solved.stress[2 * (k - k % 3) + gradient_slots[k % 3]];
  }

  const std::vector<double>& temperature() const { return temperature_; }

  void add_to(SampleResult& result) const {
    result.temperature = temperature_;
    result.heat_flux = flux_;
    result.heat_reaction = reaction_;
  }

 private:
  std::vector<double> temperature_, flux_, reaction_;
};

}  // namespace fempinn::detail
