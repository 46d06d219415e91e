// Fields that carry their rate along one displacement, in HyperDual::first. A force that is written with these is its
// own tangent, and records no more than its value where there is no rate.
#pragma once

#include <fempinn/physics/dual.hpp>

namespace fempinn::detail {

/// A linear map of a field.
template <class Map>
HyperDual mapped(const HyperDual& x, const Map& map) {
  const auto part = [&](const Folded& of) { return of.is_number() ? of : Folded(map(of.tensor())); };
  return HyperDual(part(x.value), part(x.first));
}

/// A bilinear map of two fields.
template <class Map>
HyperDual mapped(const HyperDual& x, const HyperDual& y, const Map& map) {
  const auto part = [&](const Folded& a, const Folded& b) {
    return a.is(0) || b.is(0) ? Folded() : Folded(map(a.tensor(), b.tensor()));
  };
  return HyperDual(part(x.value, y.value), part(x.first, y.value) + part(x.value, y.first));
}

}  // namespace fempinn::detail
