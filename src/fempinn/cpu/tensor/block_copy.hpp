// Strided copies with conversion: how values get into a tile and out of it.
#pragma once

#include <fempinn/core/shape.hpp>

namespace fempinn::detail::cpu {

/// target[r * target_row + c] = source[r * source_row + c * source_column]. Strides are in values.
struct Block {
  Index rows, columns;
  Index source_row, source_column;
  Index target_row;

  static Block dense(Index count) { return {1, count, 0, 1, 0}; }
};

/// The source and the target do not overlap.
using BlockCopy = void (*)(const void* source, void* target, Block block);

BlockCopy block_copy(DType from, DType to);

}  // namespace fempinn::detail::cpu
