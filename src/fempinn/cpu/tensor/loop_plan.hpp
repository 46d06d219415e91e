// How the CPU runs a fused loop: tile by tile, each instruction over a whole tile while it is in the cache.
//
// A tile is some rows, which are consecutive positions along one axis, with all of the axes after it. Its values
// fill the registers in one of two ways:
//   - by rows: the whole tile at once, in the order of memory, so that a dense input needs no copy;
//   - by columns: one pass for each inner position, with the rows side by side. Each input is transposed once a tile,
//     and is never expanded. This wins where short inner axes are broadcast or reduced.
#pragma once

#include <cstddef>
#include <vector>

#include <fempinn/autodiff/loop.hpp>
#include <fempinn/cpu/tensor/block_copy.hpp>
#include <fempinn/cpu/tensor/spans.hpp>

namespace fempinn::detail::cpu {

/// Each thread has this much on its stack for registers, staged inputs and totals.
inline constexpr Index loop_scratch_bytes = 112 << 10;

enum class TileAccess {
  uniform,  ///< One value a pass.
  dense,    ///< Read where it lies, unless the tile ends inside a vector.
  staged,   ///< Copied to scratch.
};

struct TileInput {
  TileAccess access;
  BlockCopy copy;
  Index scratch;  ///< Byte offset of its stage.
  /// Block k starts `block_offsets[k]` values after the tile's first, and goes k `block_pitch` bytes into the stage.
  Block block;
  std::vector<Index> block_offsets;
  Index block_pitch;
  /// The block that each pass reads.
  std::vector<int> pass_blocks;
};

/// An instruction on values, which are numbered: the inputs, then the instructions' results.
struct TileStep {
  SpanMap map;
  int result;
  std::array<int, 3> operands;
  unsigned uniform_operands;
  bool uniform;
  Index scratch;  ///< Byte offset of the result.
};

struct TileConstant {
  int result;
  double as_float64;
  float as_float32;
};

/// An axis along which tiles follow each other.
struct TileAxis {
  int axis;
  Index count;
};

struct LoopPlan {
  static constexpr int max_values = Loop::max_inputs + Loop::max_instructions + 1;

  Loop loop;
  DType dtype;    ///< The type of the registers.
  Index granule;  ///< The values in granule_bytes.

  int axis;
  Index rows;
  Index inner;       ///< Values in a row.
  Index kept_inner;  ///< Outputs of a row.
  bool by_columns;

  /// Kept axes come first, so the tiles of a group, which share their outputs, are consecutive.
  std::vector<TileAxis> tile_axes;
  Index groups;
  Index tiles_per_group;

  std::vector<TileInput> inputs;
  std::vector<TileConstant> constants;
  std::vector<TileStep> steps;
  int result;
  /// Byte offsets: of a register for results that cannot go straight to the output, and of the float64 totals.
  Index result_scratch, totals_scratch;
  Index scratch_bytes;
  double cycles_per_point;  ///< A rough count.

  Index row_lanes() const { return by_columns ? 1 : inner; }
  Index passes() const { return by_columns ? inner : 1; }
  bool reduces_rows() const { return loop.reduction != Reduction::none && loop.output_strides[axis] == 0; }
};

/// The tiling that is cheapest by a rough count of cycles. It depends on nothing but the loop.
LoopPlan plan_loop(const Loop& loop);

}  // namespace fempinn::detail::cpu
