#pragma once

#include <array>
#include <cstddef>
#include <limits>
#include <string>
#include <vector>

#include <fempinn/autodiff/variable.hpp>

namespace fempinn {

inline constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

/// A block of the arena.
struct PlannedTensor {
  std::string name;
  Role role;
  TensorType type;  ///< A workspace has no shape.
  std::size_t offset;
  std::size_t bytes;
  /// The program that it belongs to and its first and last kernel call there; no program for a variable.
  std::string program;
  int first = 0;
  int last = 0;
};

/// Where every byte of an engine's one allocation goes. Programs never run at once, so they share their part.
struct MemoryPlan {
  std::size_t arena_bytes = 0;
  std::size_t lower_bound_bytes = 0;  ///< The most bytes live at one time: no packing could do with less.
  std::size_t workspace_bytes = 0;    ///< The largest workspace of one kernel.
  /// Host memory that binding needs for a moment, beside the arena.
  std::size_t setup_bytes = 0;
  /// Host memory that the programs' lists of kernel calls take from then on.
  std::size_t program_bytes = 0;
  /// What is live at the fullest moment, by Role. It adds up to lower_bound_bytes.
  std::array<std::size_t, role_count> bytes_by_role{};
  /// The kernel calls repeated to fit the budget, and their share of the program's arithmetic.
  int recomputed_calls = 0;
  double recomputed_share = 0;
  std::vector<PlannedTensor> tensors;

  /// The largest tensors, from the largest down, with one for each name.
  std::vector<PlannedTensor> largest(std::size_t count) const;
};

}  // namespace fempinn
