// The commands with a results file, on any number of ranks. Every rank makes the same call, and rank 0 gets the report.
// If some samples have failed and others are written, the report lists them, and nothing is thrown.
#pragma once

#include <fempinn/api/chosen_settings.hpp>
#include <fempinn/api/file_commands.hpp>
#include <fempinn/core/ranks.hpp>

namespace fempinn::detail {

/// `kind` is "results", "solution" or "prediction".
std::filesystem::path output_path(const Case& problem, const FileOptions& options, const char* kind);

/// The files of the case, of its further cases and of the model that it starts from.
std::vector<std::string> training_sources(const Case& problem);

struct FileJob {
  FileOptions options;
  const Observer& observer;
  Resources resources;
  Ranks& ranks = Ranks::alone();
  bool is_read_back = false;  ///< Whether the caller will read all results into memory, which the budget then counts.

  RunReport run(Case problem) const;
  SolveReport solve(Case problem) const;
  SolveReport predict(const Model& model, Case problem) const;
};

}  // namespace fempinn::detail
