#pragma once

#include <fempinn/train/commands.hpp>

namespace fempinn::detail {

/// Solves a case's heat, and then its steps one after another, each as a case of its own. A sample that fails in one
/// step has no later ones.
SolveReport solve_in_stages(const Case& problem, const std::shared_ptr<Backend>& backend, ResultSink& results,
                            const Observer& observer);

/// Derives the heat's settings from those of the stress. The stress reads it at the user's nodes, so no cell is raised.
Settings settings_for_heat(Settings settings);

/// Replaces a case's heat by the temperature that solves it.
void solve_heat_first(Case& problem, const std::shared_ptr<Backend>& backend, const Observer& observer);

}  // namespace fempinn::detail
