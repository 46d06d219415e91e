#pragma once

#include <fempinn/parametric/affine/basis.hpp>
#include <fempinn/parametric/model.hpp>

namespace fempinn::detail {

/// Builds a basis from the solutions at the points where the bound is worst, until fresh points meet the problem's
/// tolerance with room to spare. It fills in the report, but for the figures of a prediction.
ReducedBasis build_basis(const Problem& problem, const AffineTerms& terms, const Observer& observer,
                         ReductionReport& report);

}  // namespace fempinn::detail
