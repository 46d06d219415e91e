#include <fempinn/fem/voxel/voxel_mesh.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {
namespace {

constexpr double least_filled_share = 0.01;

struct PlacedGrid {
  VoxelShape shape;
  Point origin;
};

/// Its spacing is the mean distance between opposite faces. It fills the box exactly unless that distance says that the
/// outer nodes have been moved, and it then lies in the middle.
std::optional<PlacedGrid> likely_grid(const Mesh& mesh, const Bounds& box) {
  const Index count = mesh.element_count(), step = count / 4096 | 1;
  Point lengths{};
  for (Index element = 0; element < count; element += step) {
    const Octet<Point> modes = element_shape(mesh, element);
    for (int axis = 0; axis < 3; ++axis)
      lengths[axis] += 2 * std::max({std::abs(modes[1][axis]), std::abs(modes[2][axis]), std::abs(modes[4][axis])});
  }
  const Point spacings = 1 / static_cast<double>(divide_up(count, step)) * lengths;
  Point counts;
  // Moved nodes can only widen the box, so it is rounded down more readily than up.
  for (int axis = 0; axis < 3; ++axis)
    counts[axis] = std::floor((box.high[axis] - box.low[axis]) / spacings[axis] + 0.3);
  const double voxels = counts[0] * counts[1] * counts[2], elements = static_cast<double>(count);
  if (!(voxels >= elements && least_filled_share * voxels <= elements)) return {};
  PlacedGrid grid{};
  VoxelShape& shape = grid.shape;
  for (int axis = 0; axis < 3; ++axis) {
    const double extent = box.high[axis] - box.low[axis], spare = extent - counts[axis] * spacings[axis];
    const double margin = spare > 0.1 * spacings[axis] ? spare / 2 : 0;
    shape.voxels[axis] = static_cast<Index>(counts[axis]);
    shape.spacing[axis] = (extent - 2 * margin) / counts[axis];
    grid.origin[axis] = box.low[axis] + margin;
  }
  const bool has_small_places = shape.rows() * shape.row_packs() < std::numeric_limits<std::int32_t>::max() / 32;
  return has_small_places ? std::optional(grid) : std::nullopt;
}

using NodePosition = std::array<std::int32_t, 3>;

/// The position of an element's lowest corner, if its nodes are the eight of one voxel.
std::optional<NodePosition> voxel_of(const std::int32_t* nodes, const std::vector<NodePosition>& positions) {
  NodePosition low = positions[nodes[0]];
  for (int axis = 0; axis < 3; ++axis) low[axis] = std::min(low[axis], positions[nodes[6]][axis]);
  unsigned corners = 0, offsets = 0;
  for (int corner = 0; corner < 8; ++corner) {
    const NodePosition& at = positions[nodes[corner]];
    const auto x = static_cast<unsigned>(at[0] - low[0]), y = static_cast<unsigned>(at[1] - low[1]),
               z = static_cast<unsigned>(at[2] - low[2]);
    offsets |= x | y | z;
    corners |= 1U << (x + 2 * y + 4 * z) % 8;
  }
  return offsets == 1 && corners == 0xff ? std::optional(low) : std::nullopt;
}

/// Half the most, in spacings, by which the nodes of one element differ in how far they miss their points.
double distortion_of(const Mesh& mesh, const PlacedGrid& grid, const std::vector<NodePosition>& positions) {
  std::vector<Vec3<float>> misses(mesh.node_count());
  for (Index node = 0; node < mesh.node_count(); ++node) {
    for (int axis = 0; axis < 3 && positions[node][0] >= 0; ++axis) {
      const double along = (mesh.nodes[3 * node + axis] - grid.origin[axis]) / grid.shape.spacing[axis];
      misses[node][axis] = static_cast<float>(along - positions[node][axis]);
    }
  }
  float spread = std::numeric_limits<float>::min();
  for (Index element = 0; element < mesh.element_count(); ++element) {
    for (int axis = 0; axis < 3; ++axis) {
      float least = INFINITY, largest = -least;
      for (const Index node : std::span(&mesh.elements[8 * element], 8)) {
        least = std::min(least, misses[node][axis]);
        largest = std::max(largest, misses[node][axis]);
      }
      spread = std::max(spread, largest - least);
    }
  }
  return double{spread} / 2;
}

}  // namespace

std::optional<VoxelMesh> find_voxels(const Mesh& mesh) {
  if (!is_all_hex8(mesh) || mesh.width != 8) return {};
  const Bounds box = bounds(mesh);
  const std::optional<PlacedGrid> grid = likely_grid(mesh, box);
  if (!grid) return {};
  const auto& [shape, origin] = *grid;

  constexpr NodePosition unused{-1, -1, -1};
  std::vector<NodePosition> positions(mesh.node_count(), unused);
  std::array<double, 3> misses{};
  VoxelLayout::Builder solid(shape);
  for (Index element = 0; element < mesh.element_count(); ++element) {
    const std::int32_t* nodes = &mesh.elements[8 * element];
    for (const Index node : std::span(nodes, 8)) {
      for (int axis = positions[node][0] < 0 ? 0 : 3; axis < 3; ++axis) {
        const double along = (mesh.nodes[3 * node + axis] - origin[axis]) / shape.spacing[axis];
        positions[node][axis] = static_cast<std::int32_t>(std::lrint(along));
        misses[axis] = std::max(misses[axis], std::abs(along - positions[node][axis]));
      }
    }
    const std::optional<NodePosition> at = voxel_of(nodes, positions);
    if (!at) return {};
    solid.add((*at)[0], (*at)[1], (*at)[2]);
  }

  VoxelMesh found{VoxelLayout(std::move(solid)), std::vector<std::int32_t>(mesh.node_count(), -1),
                  std::vector<std::int32_t>(mesh.element_count()), std::vector<std::uint8_t>(mesh.node_count()), 0};
  std::vector<bool> is_taken(found.layout.size());
  for (Index node = 0; node < mesh.node_count(); ++node) {
    const auto [x, y, z] = positions[node];
    if (x < 0) continue;
    const Index place = found.layout.packs().place(x, y, z);
    if (is_taken[place]) return {};
    is_taken[place] = true;
    found.node_places[node] = static_cast<std::int32_t>(place);
    found.parities[node] = x % 2 + 2 * (y % 2) + 4 * (z % 2);
  }
  for (Index element = 0; element < mesh.element_count(); ++element) {
    std::int32_t& lowest = found.element_places[element] = std::numeric_limits<std::int32_t>::max();
    for (const Index node : std::span(&mesh.elements[8 * element], 8))
      lowest = std::min(lowest, found.node_places[node]);
  }
  for (int axis = 0; axis < 3; ++axis) {
    const double reach = std::max(std::abs(box.low[axis]), std::abs(box.high[axis])) / shape.spacing[axis];
    if (misses[axis] <= 16 * std::numeric_limits<double>::epsilon() * reach) continue;
    found.distortion = distortion_of(mesh, *grid, positions);
    break;
  }
  return found;
}

}  // namespace fempinn::detail
