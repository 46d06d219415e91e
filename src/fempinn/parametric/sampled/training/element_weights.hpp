#pragma once

#include <fempinn/parametric/sampled/sampled_basis.hpp>
#include <fempinn/parametric/sampled/training/decomposition.hpp>

namespace fempinn::detail {

/// Chooses the basis' elements and their positive weights, so that their forces do the work on the modes that those of
/// all elements do, at the snapshots' states. This is energy-conserving sampling and weighting (ECSW).
void weigh_elements(TrainingContext& context, Snapshots& snapshots, const Decomposition& found, SampledBasis& basis);

}  // namespace fempinn::detail
