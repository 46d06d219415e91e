// The change of volume that the law is given, in the place of each Gauss point's own. An element that held the volume
// at every point would lock in a nearly incompressible material.
#pragma once

#include <fempinn/physics/large_deformation/element_subset.hpp>

namespace fempinn::detail {

/// An eight-node hexahedron that is not `full` takes its mean J, as its linear element does. Any other cell is `full`
/// at small strain, so it keeps each point's J unless it is meant to be `bbar` or `enhanced` and its material is nearly
/// incompressible. Then it keeps only a share of each point's departure from the mean.
class MeanVolume {
 public:
  explicit MeanVolume(const Body& body);

  /// Whether any element departs from its points' own values.
  explicit operator bool() const { return static_cast<bool>(elements_); }
  /// Whether any of those keeps a share of them, so that the law's J varies within it.
  bool is_partial() const { return static_cast<bool>(kept_shares_); }

  /// Maps a field [B, 1, 1, G, E]. The map is linear, and symmetric under the integral over the undeformed element.
  Tensor operator()(const Tensor& field) const;

 private:
  ElementSubset elements_;
  Variable kept_shares_;  ///< [E]
};

}  // namespace fempinn::detail
