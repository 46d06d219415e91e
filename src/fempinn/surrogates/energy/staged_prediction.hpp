#pragma once

#include <memory>

#include <fempinn/train/formulation.hpp>

namespace fempinn::detail {

/// The predictions of the `energy` formulation, at small and at large deformation. The stages guess a batch's
/// displacements, and a SampleSolver judges them or goes on from them.
std::unique_ptr<Prediction> staged_prediction(const ModelContext& context);

}  // namespace fempinn::detail
