#include <fempinn/cpu/network/tiling.hpp>

#include <bit>
#include <cmath>
#include <utility>

#include <fempinn/cpu/network/routines.hpp>

namespace fempinn::detail::cpu {
namespace {

/// The scratch that a box aims at: within the second-level cache with Winograd's algorithm, and near the first without.
constexpr Index winograd_box_bytes = 200 << 10, direct_box_bytes = 48 << 10;
/// The most weights in one sweep. Every box reads them all.
constexpr Index sweep_weight_bytes = 256 << 10;

Index tile_extent(const Tiling& tiling, int axis) { return tiling.winograd && axis < 2 ? winograd::tile : 1; }

/// Rounded up to an odd number of cache lines, so that planes this far apart do not compete for the cache's sets.
Index staggered(const Tiling& tiling, Index values) {
  const Index line = cache_line_bytes / tiling.value_bytes;
  return (divide_up(values, line) | 1) * line;
}

/// Whether the saved products outweigh the transforms and the points that only fill out a tile.
bool winograd_pays(const Correlation& correlation) {
  const CorrelationAxis &d = correlation.axes[0], &h = correlation.axes[1];
  if (d.taps != winograd::tile || h.taps != winograd::tile || d.stride != 1 || h.stride != 1) return false;
  constexpr Index transform_cost = 16;  // As so many more terms in each product.
  const Index tiles = divide_up(d.count, winograd::tile) * divide_up(h.count, winograd::tile);
  return tiles * winograd::planes * (correlation.run() + transform_cost) < d.count * h.count * correlation.terms();
}

/// Cuts the longest axis into one more piece, or as many more as it takes to shorten it. Lines along W are contiguous
/// in memory, so they may be longer.
bool shrink_box(Tiling& tiling) {
  const auto length = [&](int axis) {
    const Index extent = tiling.extents[axis];
    return extent == tile_extent(tiling, axis) ? 0 : axis == 2 ? extent : 6 * extent;
  };
  int axis = 0;
  for (const int other : {1, 2}) axis = length(other) > length(axis) ? other : axis;
  if (length(axis) == 0) return false;
  const Index tile = tile_extent(tiling, axis), tiles = divide_up(tiling.correlation.axes[axis].count, tile);
  tiling.extents[axis] = tile * divide_up(tiles, divide_up(tiles, tiling.extents[axis] / tile - 1));
  return true;
}

/// More chunks serve more threads, but each costs a pass over the weights, and a copy of them.
Index chunk_count(const Tiling& tiling, std::size_t cap) {
  const auto worthwhile = static_cast<std::size_t>(std::sqrt(tiling.correlation.points() / 64));
  const std::size_t affordable = cap / 4 / (tiling.weight_size() * tiling.value_bytes);
  return static_cast<Index>(std::bit_floor(std::clamp<std::size_t>(std::min(worthwhile, affordable), 1, 64)));
}

/// Shrinks the box from the whole lattice, and says whether one task then fits in `room`.
bool fit_box(Tiling& tiling, std::size_t room) {
  for (int axis = 0; axis < 3; ++axis) {
    tiling.extents[axis] = round_up(tiling.correlation.axes[axis].count, tile_extent(tiling, axis));
  }
  const Index weight_bytes = tiling.planes() * tiling.weight_plane() * tiling.value_bytes;
  const Index box_bytes = std::max(tiling.winograd ? winograd_box_bytes : direct_box_bytes, weight_bytes);
  // A small lattice is cut so that threads can share it. Products of a very few rows are slow.
  constexpr Index enough_boxes = 8, enough_rows = 48, fewest_rows = 12;
  const auto too_large = [&] {
    const Index rows = tiling.box(0, 0).rows;
    if (rows <= fewest_rows) return tiling.task_bytes() > room;
    return tiling.task_bytes() > room / 2 || tiling.scratch().sums * tiling.value_bytes > box_bytes ||
           tiling.box_count() < std::max(tiling.chunks, rows > enough_rows ? enough_boxes : 1);
  };
  while (too_large()) {
    if (!shrink_box(tiling)) break;
  }
  return tiling.task_bytes() <= room;
}

}  // namespace

Index Tiling::planes() const { return winograd ? winograd::planes : 1; }

Index Tiling::depth() const { return winograd ? correlation.run() : correlation.terms(); }

Index Tiling::weight_plane() const { return staggered(*this, depth() * columns); }

Index Tiling::weight_size() const { return staggered(*this, correlation.terms() * columns); }

std::size_t Tiling::shared_bytes() const {
  if (weight_gradient) return chunks * weight_size() * value_bytes;
  return (weight_size() + (winograd ? planes() * weight_plane() : 0) + staggered(*this, columns)) * value_bytes;
}

Index Tiling::box_count() const {
  Index count = correlation.batch;
  for (int axis = 0; axis < 3; ++axis) count *= divide_up(correlation.axes[axis].count, extents[axis]);
  return count;
}

Box Tiling::box(Index number, Index channel) const {
  Box box{};
  Window &source = box.source, &target = box.target;
  for (int k = 2; k >= 0; --k) {
    const CorrelationAxis& axis = correlation.axes[k];
    const Index boxes = divide_up(axis.count, extents[k]), first = number % boxes * extents[k];
    const Index extent = std::min(extents[k], round_up(axis.count - first, tile_extent(*this, k)));
    number /= boxes;
    source.image_extents[k] = axis.source_extent;
    source.first[k] = axis.origin + axis.stride * first;
    source.step[k] = 1;
    source.extents[k] = axis.stride * (extent - 1) + axis.taps;
    target.image_extents[k] = axis.target_extent;
    target.first[k] = axis.target_origin + axis.target_step * first;
    target.step[k] = axis.target_step;
    target.extents[k] = extent;
    if (k < 2) box.tiles[k] = extent / tile_extent(*this, k);
  }
  source.image_channels = source.channels = source.pitch = correlation.source_channels;
  source.line = source.extents[2] * source.pitch;
  target.image_channels = correlation.target_channels;
  target.channels = std::min(columns, correlation.target_channels - channel);
  target.pitch = columns;
  target.line = target.extents[2] * columns;

  for (Window* window : {&source, &target}) {
    const auto& lattice = window->image_extents;
    window->start = number * lattice[0] * lattice[1] * lattice[2] * window->image_channels;
  }
  target.start += channel;

  const Index tiles = box.tiles[0] * box.tiles[1];
  box.rows = tiles * target.extents[2];
  box.source_plane = staggered(*this, tiles * source.line + lanes);
  box.target_plane = staggered(*this, tiles * target.line);
  return box;
}

BoxScratch Tiling::scratch() const {
  const Box largest = box(0, 0);
  const auto size_of = [](const Window& window) { return window.extents[0] * window.extents[1] * window.line; };
  Index size = 0;
  const auto take = [&](Index values) { return std::exchange(size, size + staggered(*this, values)); };
  BoxScratch places{};
  if (winograd) {
    places.spare = take(std::max(largest.source.line, largest.target.line));
    places.copy = take(largest.target.contiguous() ? 0 : size_of(largest.target));
    places.source_planes = take(planes() * largest.source_plane);
    places.target_planes = take(planes() * largest.target_plane);
  } else {
    places.source_planes = take(size_of(largest.source));
    places.target_planes = take(size_of(largest.target));
  }
  places.row_table = take(largest.rows);
  places.term_table = take(depth());
  places.sums = take(winograd && weight_gradient ? planes() * weight_plane() : 0);
  places.size = size;
  return places;
}

std::optional<Tiling> choose_tiling(const Correlation& correlation, bool weight_gradient, Index value_bytes,
                                    Index lanes, std::size_t cap) {
  const Index vectors = divide_up(correlation.target_channels, lanes);
  const Index vector_bytes = std::max<Index>(correlation.terms(), 1) * lanes * value_bytes;
  // The product is fastest on pairs of vectors.
  const auto whole_pairs = [&](Index width) { return std::min(vectors, round_up<Index>(width, 2)); };
  const Index widest = whole_pairs(divide_up(vectors, divide_up(vectors * vector_bytes, sweep_weight_bytes)));
  for (const bool winograd : {true, false}) {
    if (winograd && !winograd_pays(correlation)) continue;
    for (Index width = widest; width > 0; width = width > 2 ? whole_pairs(width / 2) : width - 1) {
      Tiling tiling{correlation, weight_gradient, value_bytes, lanes, winograd, width * lanes, {}};
      if (weight_gradient) tiling.chunks = chunk_count(tiling, cap);
      if (tiling.shared_bytes() < cap && fit_box(tiling, cap - tiling.shared_bytes())) return tiling;
    }
  }
  return std::nullopt;
}

}  // namespace fempinn::detail::cpu
