#pragma once

#include <vector>

#include <fempinn/autodiff/packing.hpp>
#include <fempinn/autodiff/schedule.hpp>

namespace fempinn::detail {

/// The blocks of memory that a schedule needs beside its variables.
struct Lifetimes {
  std::vector<Block> blocks;
  std::vector<int> block_of_value;     ///< -1 for one that lives in a variable.
  std::vector<int> workspace_of_call;  ///< -1 for none.
};

/// With `reuse`, an output takes over the block of an input that it may overwrite and that nothing else will read.
Lifetimes lifetimes_of(const Schedule& schedule, bool reuse);

}  // namespace fempinn::detail
