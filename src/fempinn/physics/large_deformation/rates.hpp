// Fields that carry their rate along one displacement, in Dual::rate. A force that is written with these is its
// own tangent, and records no more than its value where there is no rate.
#pragma once

#include <fempinn/physics/dual.hpp>

namespace fempinn::detail {

/// A linear map of a field.
template <class Map>
Dual mapped(const Dual& x, const Map& map) {
  const auto part = [&](const Folded& of) { return of.is_number() ? of : Folded(map(of.tensor())); };
  return Dual(part(x.value), part(x.rate));
}

/// A bilinear map of two fields.
template <class Map>
Dual mapped(const Dual& x, const Dual& y, const Map& map) {
  const auto part = [&](const Folded& a, const Folded& b) {
    return a.is(0) || b.is(0) ? Folded() : Folded(map(a.tensor(), b.tensor()));
  };
  return Dual(part(x.value, y.value), part(x.rate, y.value) + part(x.value, y.rate));
}

}  // namespace fempinn::detail
