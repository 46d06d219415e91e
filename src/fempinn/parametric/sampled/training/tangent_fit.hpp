#pragma once

#include <fempinn/parametric/sampled/sampled_basis.hpp>
#include <fempinn/parametric/sampled/training/decomposition.hpp>

namespace fempinn::detail {

/// Fits the tangent stiffness of a basis that has its elements, at the snapshots' states. It only steers Newton's
/// method, so it need not be accurate.
void fit_tangent(TrainingContext& context, const Snapshots& snapshots, const Decomposition& found, SampledBasis& basis);

}  // namespace fempinn::detail
