// What `solve` and the `energy` formulation hand a case with a hyperelastic material to.
#pragma once

#include <fempinn/train/formulation.hpp>

namespace fempinn::detail {

SolveReport solve_large_deformation(const Case& problem, const std::shared_ptr<Backend>& backend, ResultSink& results,
                                    const Observer& observer);

std::unique_ptr<Prediction> large_deformation_prediction(const Site& site);

}  // namespace fempinn::detail
