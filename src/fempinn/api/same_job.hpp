#pragma once

#include <filesystem>

#include <fempinn/case/case.hpp>
#include <fempinn/case/results.hpp>
#include <fempinn/core/ranks.hpp>

namespace fempinn::detail {

/// What one rank was asked to do.
struct RankJob {
  const char* command;
  const Case& problem;
  std::filesystem::path output;
  bool resumes;
  const Model* model;  ///< Null unless the command takes one.
};

/// The first call of every rank. It refuses a job that is not rank 0's, and reads every sample once to find that out.
void check_same_job(const RankJob& job, Ranks& ranks);

}  // namespace fempinn::detail
