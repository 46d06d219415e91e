#pragma once

#include <cstddef>
#include <span>

namespace fempinn::detail {

/// Bytes that are live from one kernel call to another, both included.
struct Block {
  std::size_t bytes;
  int first;
  int last;
  std::size_t offset = 0;
};

struct Peak {
  std::size_t bytes = 0;
  int call = 0;
};

/// The most bytes live at one time, and the first call at which they are.
Peak peak_of(std::span<const Block> blocks);

/// Sets the offsets so that no two blocks that are live together overlap. Returns the bytes that they span.
std::size_t pack(std::span<Block> blocks);

}  // namespace fempinn::detail
