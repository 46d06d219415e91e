// The commands with a results file, as the command line has them. Before any work they refuse an output that is one of
// the case's or the model's sources, that cannot be written, or that another run is writing. An earlier file gives
// way only on success, and a model or a case is then kept as NAME.1.h5, or .2 and so on, with a note to the observer.
#pragma once

#include <filesystem>

#include <fempinn/api/resources.hpp>
#include <fempinn/case/case.hpp>
#include <fempinn/case/report.hpp>

namespace fempinn {

struct FileOptions {
  /// By default, for a case that was read from beam.h5: beam.results.h5, beam.solution.h5 or beam.prediction.h5.
  std::filesystem::path output;
  /// Whether `run_to_file` goes on from the checkpoint beside the output, if there is one.
  bool resume = false;
};

/// It keeps a checkpoint: for beam.results.h5, beam.results.checkpoint.h5.
RunReport run_to_file(Case problem, const FileOptions& options = {}, const Observer& observer = {},
                      const Resources& resources = {});

SolveReport solve_to_file(Case problem, const FileOptions& options = {}, const Observer& observer = {},
                          const Resources& resources = {});

SolveReport predict_to_file(const Model& model, Case problem, const FileOptions& options = {},
                            const Observer& observer = {}, const Resources& resources = {});

}  // namespace fempinn
