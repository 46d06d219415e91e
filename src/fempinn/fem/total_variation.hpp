#pragma once

#include <fempinn/fem/body.hpp>

namespace fempinn {

/// The total variation of a field that is constant in each element: over the faces between elements, the sum of each
/// area times the jump across it. Areas are relative to the body's volume to the power 2/3, so it has no unit.
class TotalVariation {
 public:
  explicit TotalVariation(const Body& body);

  /// Returns a float64 scalar for `field` [1, E]. A jump j counts as sqrt(j^2 + smoothing^2) - smoothing, which has a
  /// derivative at zero.
  Tensor operator()(const Tensor& field, const Tensor& smoothing) const;

 private:
  Index element_count_;
  Variable first_, second_, areas_;  ///< By face; empty if there is none.
};

}  // namespace fempinn
