// The structure of one coarsening in smoothed aggregation. It comes from the geometry alone, so every size is known
// before any modulus is read.
#pragma once

#include <fempinn/linalg/grid.hpp>

namespace fempinn::detail {

struct Aggregation {
  Index count = 0;
  std::vector<std::int32_t> aggregates;  ///< By node; -1 for one that belongs to none.
  Pattern prolongator;                   ///< By node: the aggregates that it is interpolated from, ascending.
  /// The grid's chunks, in rounds. No two chunks of a round are interpolated from the same aggregate.
  Pattern rounds;
};

/// Groups each node with its near neighbours. Flat or long elements are stiffest across their short edges, and
/// smoothing works only that way, so only that way are they coarsened.
Aggregation aggregate(const Grid& grid, ThreadPool& pool);

/// Computes Aggregation::rounds.
Pattern schedule_rounds(const Grid& grid, const Aggregation& aggregation);

/// The grid of P^T A P, with `width` unknowns a node.
Grid coarse_grid(const Grid& grid, const Aggregation& aggregation, int width, ThreadPool& pool);

}  // namespace fempinn::detail
