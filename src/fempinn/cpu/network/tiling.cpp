#include <fempinn/cpu/network/tiling.hpp>

#include <bit>
#include <cmath>
#include <utility>

namespace fempinn::detail::cpu {
namespace {

/// The scratch that a box aims at: within the second-level cache with Winograd's algorithm, and near the first without.
constexpr Index winograd_box_bytes = 420 << 10, direct_box_bytes = 48 << 10;
/// The most weights in one sweep. Every box reads them all.
constexpr Index sweep_weight_bytes = 256 << 10;

Index tile_extent(const Tiling& tiling) { return tiling.winograd ? winograd::tile : 1; }

/// Rounds a size up to an odd number of cache lines, so that planes this far apart do not compete for the cache's sets.
Index staggered(const Tiling& tiling, Index values) {
  const Index line = cache_line_bytes / tiling.value_bytes;
  return (divide_up(values, line) | 1) * line;
}

/// Whether the saved products outweigh the transforms and the points that only fill out a tile.
bool winograd_pays(const Workload& workload) {
  const Correlation& correlation = workload.correlation;
  Index tiles = correlation.batch;
  for (const CorrelationAxis& axis : correlation.axes) {
    if (axis.taps != winograd::tile || axis.stride != 1 || axis.target_step != 1) return false;
    tiles *= divide_up(axis.count, winograd::tile);
  }
  constexpr Index transform_cost = 4;  // The cost of transforming one vector of a slice, in multiplications.
  const Index vectors = divide_up(correlation.target_channels, workload.lanes);
  const Index products = correlation.source_channels * vectors;
  const Index transformed = tiles * (divide_up(correlation.source_channels, workload.lanes) + vectors) + products;
  return winograd::slices * (tiles * products + transform_cost * transformed) <
         correlation.points() * correlation.terms() * vectors;
}

/// Cuts the longest axis into one more piece, or as many more as it takes to shorten it. Lines along W are contiguous
/// in memory, so they may be longer.
bool shrink_box(Tiling& tiling) {
  const auto length = [&](int axis) {
    const Index extent = tiling.extents[axis];
    return extent == tile_extent(tiling) ? 0 : axis == 2 ? extent : 6 * extent;
  };
  int axis = 0;
  for (const int other : {1, 2}) axis = length(other) > length(axis) ? other : axis;
  if (length(axis) == 0) return false;
  const Index tile = tile_extent(tiling), tiles = divide_up(tiling.correlation.axes[axis].count, tile);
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
    tiling.extents[axis] = round_up(tiling.correlation.axes[axis].count, tile_extent(tiling));
  }
  const Index weight_bytes =
      (tiling.winograd ? winograd::planes * tiling.weight_plane() : tiling.weight_size()) * tiling.value_bytes;
  const Index box_bytes = std::max(tiling.winograd ? winograd_box_bytes : direct_box_bytes, weight_bytes);
  // A small lattice is cut so that threads can share it. Products of a very few rows are slow.
  constexpr Index enough_boxes = 8, fewest_rows = 12;
  const Index enough_rows = tiling.winograd ? fewest_rows : 48;
  const auto too_large = [&] {
    const Index rows = tiling.box(0, 0).rows;
    if (rows <= fewest_rows) return tiling.task_bytes() > room;
    if (tiling.winograd && rows > Tiling::most_tiles) return true;
    return tiling.task_bytes() > room / 2 || tiling.scratch().box_end * tiling.value_bytes > box_bytes ||
           tiling.box_count() < std::max(tiling.chunks, rows > enough_rows ? enough_boxes : 1);
  };
  while (too_large()) {
    if (!shrink_box(tiling)) break;
  }
  return tiling.task_bytes() <= room;
}

}  // namespace

Index Tiling::weight_plane() const { return staggered(*this, winograd::span * tap_size()); }

Index Tiling::weight_size() const {
  return staggered(*this, correlation.terms() * columns + (weight_gradient ? bias_channels : columns));
}

std::size_t Tiling::shared_bytes() const {
  if (weight_gradient) return chunks * weight_size() * value_bytes;
  const Index transformed = winograd ? (winograd::planes + winograd::tile * winograd::tile) * weight_plane() : 0;
  return (weight_size() + transformed) * value_bytes;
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
    const Index extent = std::min(extents[k], round_up(axis.count - first, tile_extent(*this)));
    number /= boxes;
    source.image_extents[k] = axis.source_extent;
    source.first[k] = axis.origin + axis.stride * first;
    source.step[k] = 1;
    source.extents[k] = axis.stride * (extent - 1) + axis.taps;
    target.image_extents[k] = axis.target_extent;
    target.first[k] = axis.target_origin + axis.target_step * first;
    target.step[k] = axis.target_step;
    target.extents[k] = extent;
  }
  source.image_channels = source.channels = source.pitch = correlation.source_channels;
  source.line = source.extents[2] * source.pitch;
  target.image_channels = correlation.target_channels;
  target.channels = std::min(columns, correlation.target_channels - channel);
  target.pitch = columns;
  target.line = target.extents[2] * columns;

  source.sample = target.sample = number;
  target.channel = channel;
  box.rows = 1;
  for (const Index extent : target.extents) box.rows *= extent / tile_extent(*this);
  return box;
}

BoxScratch Tiling::scratch() const {
  const auto [source, target, rows] = box(0, 0);
  const auto size_of = [](const Window& window) { return window.extents[0] * window.extents[1] * window.line; };
  Index size = 0;
  const auto take = [&](Index values) { return std::exchange(size, size + staggered(*this, values)); };
  BoxScratch places{};
  places.row_table = take(rows);
  places.bias_line = take(target.extents[2] * bias_channels);
  if (!winograd) {
    places.source = take(size_of(source));
    places.target = take(size_of(target));
    places.term_table = take(correlation.terms());
    places.box_end = places.size = size;
    return places;
  }

  // The copies are never needed at one time.
  const bool copies_target = !target.contiguous() || (activated && weight_gradient);
  places.source = places.target = take(std::max(activated ? size_of(source) : 0, copies_target ? size_of(target) : 0));
  const Index line = std::max(source.line, target.line);
  places.spare = take(line);
  places.plane_step = staggered(*this, rows * winograd::tile / target.extents[2] * line + lanes);
  places.source_planes = take(winograd::planes * places.plane_step);
  // A correlation's plane takes the place of the one that it is made from, and so does each slice of the one before.
  places.target_planes = weight_gradient ? take(winograd::planes * places.plane_step) : places.source_planes;
  const Index blocked_channels = round_up(correlation.source_channels, cache_line_bytes / value_bytes);
  places.slice_step = staggered(*this, rows * std::max(blocked_channels, columns));
  places.target_slices = take(2 * winograd::span * places.slice_step);
  places.source_slices = places.target_slices + (weight_gradient ? winograd::span : 1) * places.slice_step;
  places.box_end = size;
  places.weight_plane = weight_plane();
  places.sums = take(weight_gradient ? winograd::planes * weight_plane() : 0);
  places.folded = take(weight_gradient ? winograd::tile * winograd::tile * weight_plane() : 0);
  places.size = size;
  return places;
}

std::optional<Tiling> choose_tiling(const Workload& workload, std::size_t cap) {
  const Correlation& correlation = workload.correlation;
  const Index lanes = workload.lanes;
  const Index vectors = divide_up(correlation.target_channels, lanes);
  const Index vector_bytes = std::max<Index>(correlation.terms(), 1) * lanes * workload.value_bytes;
  // The product is fastest on pairs of vectors.
  const auto whole_pairs = [&](Index width) { return std::min(vectors, round_up<Index>(width, 2)); };
  const Index widest = whole_pairs(divide_up(vectors, divide_up(vectors * vector_bytes, sweep_weight_bytes)));
  for (const bool winograd : {true, false}) {
    if (winograd && !winograd_pays(workload)) continue;
    for (Index width = widest; width > 0; width = width > 2 ? whole_pairs(width / 2) : width - 1) {
      Tiling tiling{workload, winograd, width * lanes, {}};
      if (workload.weight_gradient) tiling.chunks = chunk_count(tiling, cap);
      if (tiling.shared_bytes() < cap && fit_box(tiling, cap - tiling.shared_bytes())) return tiling;
    }
  }
  return std::nullopt;
}

}  // namespace fempinn::detail::cpu
