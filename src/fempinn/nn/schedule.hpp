#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

namespace fempinn {

/// The share of the peak learning rate when the fraction `done` of training is over: a straight rise over the first
/// 5%, then a cosine down to zero. It is zero at both ends, so take `done` at the middle of a step.
inline double warmup_cosine(double done) {
  constexpr double warmup = 0.05;
  done = std::clamp(done, 0.0, 1.0);
  return std::min(done / warmup, (1 + std::cos(std::numbers::pi * done)) / 2);
}

}  // namespace fempinn
