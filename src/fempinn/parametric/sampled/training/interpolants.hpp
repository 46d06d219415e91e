#pragma once

#include <fempinn/parametric/sampled/sampled_basis.hpp>
#include <fempinn/parametric/sampled/training/decomposition.hpp>

namespace fempinn::detail {

/// The rows of a matrix from which the others follow linearly, to within a tolerance on the norm of each column.
std::vector<Index> pivot_rows(DenseMatrix matrix, double tolerance, Index most);

/// These fill in their parts of a basis that has its modes, by empirical interpolation.
void interpolate_supports(const Domain& domain, Index lifts, SampledBasis& basis);
void interpolate_loads(TrainingContext& context, SampledBasis& basis);
/// This one is for a linear problem. `shares` are those of the Decomposition.
void interpolate_stiffness(TrainingContext& context, const DenseVector& shares, SampledBasis& basis);

}  // namespace fempinn::detail
