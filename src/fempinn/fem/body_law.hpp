#pragma once

#include <span>

namespace fempinn {

/// What is solved for. A scalar, such as a temperature, is the first of its node's three degrees of freedom.
enum class Unknown { displacement, scalar };

/// What a body's elements are made of, for a modulus of one. The modulus of a scalar is its conductivity.
struct BodyLaw {
  Unknown unknown = Unknown::displacement;
  /// [E], or one value for all. Where an element is not isotropic, it only guides the choice of a solver.
  std::span<const double> poisson;
  /// [E, 21] or empty: the lower triangle, by rows, of each element's 6 x 6 stiffness. A scalar's gradient has the
  /// places of the strains xx, xy and xz. An element whose values are all zero is isotropic.
  std::span<const double> anisotropy;
  /// [E, 6] or empty: a scalar's film coefficient on each face. It is not multiplied by the modulus.
  std::span<const double> film;
};

}  // namespace fempinn
