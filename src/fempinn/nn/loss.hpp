// Losses of each value of an error. The caller masks and averages them.
#pragma once

#include <fempinn/autodiff/elementwise.hpp>
#include <fempinn/core/error.hpp>

namespace fempinn {

/// error^2 / 2.
inline Tensor squared_loss(const Tensor& error) { return 0.5 * square(error); }

/// The squared loss within +-delta, and its tangents beyond.
inline Tensor huber_loss(const Tensor& error, double delta) {
  if (!(delta > 0)) throw Error(Failure::input, "huber_loss: delta must be positive");
  // The loss is the largest value of slope (error - slope / 2) for slopes within +-delta, so the slope that attains it
  // is the whole derivative.
  const Tensor slope = detach(clamp(error, -delta, delta));
  return slope * (error - 0.5 * slope);
}

}  // namespace fempinn
