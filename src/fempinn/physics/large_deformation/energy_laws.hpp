#pragma once

#include <fempinn/physics/dual.hpp>
#include <fempinn/physics/element_laws.hpp>
#include <fempinn/physics/large_deformation/element_subset.hpp>
#include <fempinn/physics/law_formulas.hpp>

namespace fempinn::detail {

/// The finite-strain laws of a body's elements on a tape, each for a Young's modulus of one. A formula's steps become
/// elementwise operations, which every back end fuses.
class EnergyLaws {
 public:
  using Outputs = std::array<Dual, law_output::end>;

  /// Where `laws` is empty, all elements have the `material`, with the Lame constants of their Poisson's ratios.
  EnergyLaws(const Body& body, const Law& material, const ElementLaws& laws, Index batch);

  bool is_one_material() const { return !fields_; }
  bool reads_deformation() const;
  /// Gives one place in the batch the fields and moduli of other laws of the same list. It allocates nothing.
  void set_fields(Index slot, const ElementLaws& laws);

  /// From the three invariants and any nine entries of F, in the order of law_input, to the list of law_output.
  Outputs operator()(std::span<const Dual> inputs, const Tensor& lambda, const Tensor& mu) const;

 private:
  struct Region {
    Law law;
    ElementSubset elements;
  };

  std::vector<Region> regions_;
  Variable fields_;  ///< [B, K + 1, 1, 1, E]. The last is one over the modulus.
  std::vector<double> column_;
};

}  // namespace fempinn::detail
