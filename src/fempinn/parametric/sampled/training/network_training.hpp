#pragma once

#include <fempinn/parametric/sampled/sampled_basis.hpp>
#include <fempinn/parametric/sampled/training/decomposition.hpp>

namespace fempinn::detail {

/// Trains the network of a basis that has all else, on the reduced equations at fresh points. The snapshots only give
/// it the sizes of the coordinates. A step allocates nothing.
void train_network(TrainingContext& context, const Snapshots& snapshots, const Decomposition& found,
                   SampledBasis& basis);

}  // namespace fempinn::detail
