// How a correlation is cut into boxes of points whose work stays in a core's cache.
#pragma once

#include <optional>

#include <fempinn/cpu/network/correlation.hpp>
#include <fempinn/cpu/network/window.hpp>

namespace fempinn::detail::cpu {

/// The products of one box. There is one for each plane: 25 with Winograd's algorithm along D and H, and one without.
/// Each multiplies `rows` patches of `Tiling::depth` source values by weights, for `Tiling::columns` channels.
struct Box {
  Window source, target;
  std::array<Index, 2> tiles;        ///< Along D and H. Without Winograd's algorithm, a tile is a point.
  Index rows;                        ///< Tiles, by the points along W.
  Index source_plane, target_plane;  ///< Values from one plane to the next.
};

/// The places, in values, of the parts of one task's scratch.
struct BoxScratch {
  Index source_planes, target_planes, row_table, term_table;
  // For Winograd's algorithm:
  Index spare;  ///< One line.
  Index copy;   ///< Of a target whose lines are not contiguous.
  Index sums;   ///< The planes of a weight gradient.
  Index size;
};

/// All of it follows from the correlation, the instruction set and the workspace cap, and none from the thread count.
struct Tiling {
  Correlation correlation;
  bool weight_gradient;
  Index value_bytes, lanes;
  bool winograd;
  Index columns;                 ///< The target's channels in one sweep over the boxes: a whole number of vectors.
  std::array<Index, 3> extents;  ///< Of the largest box.
  /// For a weight gradient: the boxes fall into this many runs, and each run has a partial sum of its own.
  Index chunks = 1;

  Index planes() const;
  Index depth() const;
  /// Values from the weights of one plane to those of the next.
  Index weight_plane() const;
  Index box_count() const;
  /// For the target's channels from `channel` on.
  Box box(Index number, Index channel) const;
  BoxScratch scratch() const;

  /// The weights as [terms, columns], and what all tasks share: those and their planes, or else the partial sums.
  Index weight_size() const;
  std::size_t shared_bytes() const;
  std::size_t task_bytes() const { return scratch().size * value_bytes; }
};

/// The fastest whose shared memory and one task's fit in the cap, if any does.
std::optional<Tiling> choose_tiling(const Correlation& correlation, bool weight_gradient, Index value_bytes,
                                    Index lanes, std::size_t cap);

}  // namespace fempinn::detail::cpu
