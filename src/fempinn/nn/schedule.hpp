#pragma once

#include <algorithm>

namespace fempinn {

/// The share of the peak learning rate when the fraction `done` of training is over: a straight rise over the first
/// 5%, then a straight fall to zero. It is zero at both ends, so take `done` at the middle of a step.
inline double warmup_decay(double done) {
  constexpr double warmup = 0.05;
  done = std::clamp(done, 0.0, 1.0);
  return std::min(done / warmup, 1 - done);
}

}  // namespace fempinn
