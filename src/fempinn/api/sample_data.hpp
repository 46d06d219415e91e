#pragma once

#include <span>

namespace fempinn {

/// One sample, in the caller's arrays. To a Predictor an empty load is zero, and what its model does not take stays
/// empty. To a Solver an empty array stands for that of the case's first sample, and a scalar has [N] for [N, 3].
struct SampleData {
  std::span<const double> young;       ///< [E]
  std::span<const double> forces;      ///< [N, 3]
  std::span<const double> prescribed;  ///< [N, 3]
  std::span<const double> inputs;      ///< [C, N], for a model of `equilibrium` that was trained on inputs.
  /// [E, 6], as Case::pressure. A model takes one only on the faces that had one in training.
  std::span<const double> pressure;
  std::span<const double> guess;  ///< [N, 3]: the displacement that a Solver starts from. Without it that is zero.
  std::span<const double> temperature;  ///< [N]: what the laws of a Solver's solid read, for thermal strain.
};

}  // namespace fempinn
