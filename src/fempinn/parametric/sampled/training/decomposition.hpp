#pragma once

#include <fempinn/parametric/sampled/training/snapshots.hpp>

namespace fempinn::detail {

/// The modes that best represent some snapshots. The later ones have no part in them, and so serve as a test.
struct Decomposition {
  DenseMatrix modes;  ///< [3 N, n], as in SampledBasis.
  Index lifts = 0;
  Index tested = 0;          ///< The first snapshot of the test.
  DenseMatrix coordinates;   ///< [n, snapshots]: the coordinates of each snapshot at its own size.
  DenseVector shares;        ///< [n]: the root mean square of each coordinate, over the snapshots at unit size.
  bool is_at_limit = false;  ///< Whether the time, the memory or rounding allows nothing better.
};

/// Adds snapshots until it reaches a limit, or until three quarters of the modes of the earlier ones represent all
/// later ones but one to a relative error of `aim`. This is the proper orthogonal decomposition.
Decomposition decompose(TrainingContext& context, Snapshots& snapshots, double aim);

}  // namespace fempinn::detail
