// How a correlation is cut into boxes of points whose work stays in a core's cache.
#pragma once

#include <optional>

#include <fempinn/cpu/network/correlation.hpp>
#include <fempinn/cpu/network/window.hpp>

namespace fempinn::detail::cpu {

/// What a kernel does with a correlation, and with what arithmetic.
struct Workload {
  Correlation correlation;
  bool weight_gradient;
  bool activated;       ///< Whether an image is read through the activation.
  Index bias_channels;  ///< The channels of a bias whose gradient is computed with the weights'.
  Index value_bytes, lanes;
};

struct Box {
  Window source, target;
  Index rows;  ///< The rows of its products: the points, or with Winograd's algorithm the tiles.
};

/// The places, in values, of the parts of one task's scratch.
struct BoxScratch {
  Index source, target;  ///< Dense copies of the windows.
  Index row_table, term_table;
  Index bias_line;  ///< The sum of all lines of the result's gradient.
  // For Winograd's algorithm:
  Index spare;  ///< One line.
  Index source_planes, target_planes, plane_step;
  Index source_slices, target_slices, slice_step;
  Index weight_plane;  ///< The step of the weights' planes, or of their gradient's.
  Index box_end;       ///< What follows does not depend on the box.
  Index sums, folded;  ///< The slices of a weight gradient, and those folded along D and H.
  Index size;
};

/// All of it follows from the workload and the workspace cap, and none from the thread count.
struct Tiling : Workload {
  /// The most tiles in a box of Winograd's algorithm. One plane's slices then stay in the first-level cache.
  static constexpr Index most_tiles = 28;

  bool winograd;
  Index columns;                 ///< The target's channels in one sweep over the boxes: a whole number of vectors.
  std::array<Index, 3> extents;  ///< The extents of the largest box.
  /// For a weight gradient: the boxes fall into this many runs, and each run has a partial sum of its own.
  Index chunks = 1;

  Index box_count() const;
  /// One box, for the target's channels from `channel` on.
  Box box(Index number, Index channel) const;
  BoxScratch scratch() const;

  /// The weights of one tap, or of one slice: [source channels, columns].
  Index tap_size() const { return correlation.source_channels * columns; }
  /// Values from the weights of one plane to those of the next.
  Index weight_plane() const;
  /// The weights as [terms, columns], followed by the bias.
  Index weight_size() const;
  /// The memory that all tasks share: the weights and their transforms, or else the partial sums.
  std::size_t shared_bytes() const;
  std::size_t task_bytes() const { return scratch().size * value_bytes; }
};

/// The fastest tiling whose shared memory and one task's fit in the cap, if any does.
std::optional<Tiling> choose_tiling(const Workload& workload, std::size_t cap);

}  // namespace fempinn::detail::cpu
