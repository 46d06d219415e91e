// The reduced model of a linear problem that is affine in its parameters, whose answers have a bound.
#pragma once

#include <fempinn/parametric/affine/affine_terms.hpp>
#include <fempinn/parametric/reduced_model.hpp>

namespace fempinn::detail {

std::unique_ptr<ReducedModel> train_affine_model(const Problem& problem, AffineTerms terms,
                                                 const ReductionContext& context, ReductionReport& report);
std::unique_ptr<ReducedModel> read_affine_model(const Problem& problem, const Hdf5Object& parent);

}  // namespace fempinn::detail
