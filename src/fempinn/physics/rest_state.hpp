#pragma once

#include <fempinn/physics/law_formulas.hpp>

namespace fempinn::detail {

/// What a law is like with no strain and no history.
struct RestState {
  /// The constants of the nearest isotropic material. The modulus is Young's or the conductivity, and 0 for a void.
  double modulus = 0, poisson = 0;
  UnitTensor anisotropy{};      ///< The tangent over the modulus, or zeros if that is isotropic.
  const char* fault = nullptr;  ///< Why the law cannot be used with these fields, as the end of a sentence.
};

/// Finds the rest state of one element after another. It allocates only for a longer law than it has met.
class RestStates {
 public:
  /// `fields` starts with those of the law.
  const RestState& of(const Law& law, std::span<const double> fields, double temperature = 0);

 private:
  bool is_symmetric(const LawFormulas& law);

  const LawFormulas* latest_ = nullptr;
  std::vector<PointValues> inputs_, values_;
  RestState state_;
};

}  // namespace fempinn::detail
