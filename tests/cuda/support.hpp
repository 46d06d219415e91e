#pragma once

#include <support/kept_results.hpp>
#include <support/test.hpp>

#include <cmath>

#include <fempinn/check/table.hpp>
#include <fempinn/cpu/backend.hpp>
#include <fempinn/cuda/backend.hpp>
#include <fempinn/train/commands.hpp>

#include "stand_in/stand_in.hpp"

namespace fempinn::test {

using detail::cuda_backend;
using detail::cuda_planner;
using detail::CudaOptions;

inline std::shared_ptr<Backend> fresh_gpu(const CudaOptions& options = {.tf32 = false, .checking = true}) {
  stand_in::reset();
  return cuda_backend(options);
}

inline Case small_case(const char* example, Index steps) {
  Case problem = example_case(example, {.cells = {4, 2, 2}, .samples = 6});
  problem.settings.steps = steps;
  problem.settings.batch = 2;
  problem.settings.channels = 4;
  problem.settings.depth = 1;
  return problem;
}

/// The largest relative difference between the losses of training on the CPU and on `gpu`.
inline double loss_gap(const Case& problem, const std::shared_ptr<Backend>& gpu) {
  KeptResults expected, found;
  detail::run(problem, cpu_backend({.threads = 1}), expected, {});
  detail::run(problem, gpu, found, {});
  REQUIRE(std::ssize(found.losses) == problem.settings.steps);
  double gap = 0;
  for (std::size_t step = 0; step < found.losses.size(); ++step) {
    gap = std::max(gap, std::abs(found.losses[step] / expected.losses[step] - 1));
  }
  return gap;
}

}  // namespace fempinn::test
