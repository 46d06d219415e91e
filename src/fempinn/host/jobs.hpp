#pragma once

#include <array>
#include <utility>

#include <fempinn/api/file_commands.hpp>
#include <fempinn/core/ranks.hpp>

namespace fempinn::host {

/// A command with a results file, on any number of ranks. Every rank makes the same call, and rank 0 gets the report.
/// If some samples have failed and others are written, the report lists them, and nothing is thrown.
struct Job {
  FileOptions options;
  const Observer& observer;
  Ranks& ranks = Ranks::alone();
  bool is_read_back = false;  ///< Whether the caller will read all results into memory, which the budget then counts.

  RunReport run(Case problem) const;
  SolveReport solve(Case problem) const;
  SolveReport predict(const Model& model, Case problem) const;
};

/// Refuses a log that would take the place of a run's inputs, its results or its checkpoint.
void check_log(const std::string& log, const Case& problem, const FileOptions& options);

/// The names and texts of the settings that a user gave to one command, as against those that came with the case.
using ChosenSettings = std::span<const std::pair<std::string, std::string>>;
/// Gives the settings to a case for `predict`, and refuses one that contradicts the model.
void choose_for_prediction(ChosenSettings chosen, Model& model, const std::string& model_name, Case& problem);
/// Warns of the settings that have no effect on `command`, which is "solve" or "predict".
void warn_of_idle_settings(ChosenSettings chosen, std::string_view command, const Observer& observer);

/// The element that a case names, or else the one that it would be given.
ElementKind element_of(const Case& problem);
/// The sum of the first sample's forces and pressures, on the undeformed body.
std::array<double, 3> total_load(const Case& problem);

}  // namespace fempinn::host
