#pragma once

#include <fempinn/parametric/affine/basis.hpp>
#include <fempinn/parametric/reduced_model.hpp>
#include <fempinn/solve/budget.hpp>

namespace fempinn::detail {

ReductionPlan plan_basis(const Problem& problem, const AffineTerms& terms, const std::shared_ptr<Backend>& backend,
                         const MemoryBudget& budget);

/// Builds a basis from the solutions at the points where the bound is worst, until fresh points meet the problem's
/// tolerance with room to spare. It fills in the report, but for the figures of a prediction.
ReducedBasis build_basis(const Problem& problem, const AffineTerms& terms, const ReductionContext& context,
                         ReductionReport& report);

}  // namespace fempinn::detail
