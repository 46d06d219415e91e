// The reduced model of a problem that is not affine: one at large deformation, or with a load that moves or a shape
// that changes. It samples the equations at a few elements, and estimates its errors.
#pragma once

#include <fempinn/parametric/reduced_model.hpp>
#include <fempinn/parametric/sampled/coordinate_solver.hpp>

namespace fempinn::detail {

inline constexpr const char* sampled_group = "sampled_basis";

/// The solver that suits the domain. It borrows both.
std::unique_ptr<CoordinateSolver> coordinate_solver(const Domain& domain, const SampledBasis& basis,
                                                    bool takes_batches);

std::unique_ptr<ReducedModel> sampled_model(std::unique_ptr<const Domain> domain, SampledBasis basis);
std::unique_ptr<ReducedModel> read_sampled_model(const Problem& problem, const Hdf5Object& parent);

}  // namespace fempinn::detail
