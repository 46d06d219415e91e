#include <fempinn/fem/voxel/voxel_mesh.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {
namespace {

constexpr double least_filled_share = 0.01;

/// Its spacing is near the mean distance between opposite faces. That is exact in a block, however its inner nodes are
/// moved.
std::optional<VoxelShape> likely_grid(const Mesh& mesh, const Bounds& box) {
  const Index count = mesh.element_count(), step = count / 4096 | 1;
  Point lengths{};
  for (Index element = 0; element < count; element += step) {
    const Octet<Point> modes = element_shape(mesh, element);
    for (int axis = 0; axis < 3; ++axis)
      lengths[axis] += 2 * std::max({std::abs(modes[1][axis]), std::abs(modes[2][axis]), std::abs(modes[4][axis])});
  }
  Point counts;
  for (int axis = 0; axis < 3; ++axis)
    counts[axis] =
        std::round((box.high[axis] - box.low[axis]) * static_cast<double>(divide_up(count, step)) / lengths[axis]);
  const double voxels = counts[0] * counts[1] * counts[2], elements = static_cast<double>(count);
  if (!(voxels >= elements && least_filled_share * voxels <= elements)) return {};
  VoxelShape shape{};
  for (int axis = 0; axis < 3; ++axis) {
    shape.voxels[axis] = static_cast<Index>(counts[axis]);
    shape.spacing[axis] = (box.high[axis] - box.low[axis]) / counts[axis];
  }
  const bool has_small_places = shape.rows() * shape.row_packs() < std::numeric_limits<std::int32_t>::max() / 32;
  return has_small_places ? std::optional(shape) : std::nullopt;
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

/// Half the most, in spacings, by which the nodes of one element differ in how far they lie from their points.
double largest_element_distortion(const Mesh& mesh, const VoxelShape& shape,
                                  const std::vector<NodePosition>& positions) {
  std::vector<Point> misses(mesh.node_count());
  for (Index k = 0; k < 3 * mesh.node_count(); ++k)
    misses[k / 3][k % 3] = mesh.nodes[k] / shape.spacing[k % 3] - positions[k / 3][k % 3];
  double spread = std::numeric_limits<double>::min();
  for (Index element = 0; element < mesh.element_count(); ++element) {
    for (int axis = 0; axis < 3; ++axis) {
      double least = INFINITY, largest = -least;
      for (const Index node : std::span(&mesh.elements[8 * element], 8)) {
        least = std::min(least, misses[node][axis]);
        largest = std::max(largest, misses[node][axis]);
      }
      spread = std::max(spread, largest - least);
    }
  }
  return spread / 2;
}

}  // namespace

std::optional<VoxelMesh> find_voxels(const Mesh& mesh) {
  if (!is_all_hex8(mesh) || mesh.width != 8) return {};
  const Bounds box = bounds(mesh);
  const std::optional<VoxelShape> shape = likely_grid(mesh, box);
  if (!shape) return {};

  constexpr NodePosition unused{-1, -1, -1};
  std::vector<NodePosition> positions(mesh.node_count(), unused);
  std::array<double, 3> misses{};
  VoxelLayout::Builder solid(*shape);
  for (Index element = 0; element < mesh.element_count(); ++element) {
    const std::int32_t* nodes = &mesh.elements[8 * element];
    for (const Index node : std::span(nodes, 8)) {
      for (int axis = positions[node][0] < 0 ? 0 : 3; axis < 3; ++axis) {
        const double along = (mesh.nodes[3 * node + axis] - box.low[axis]) / shape->spacing[axis];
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
    const double reach = std::max(std::abs(box.low[axis]), std::abs(box.high[axis])) / shape->spacing[axis];
    if (misses[axis] <= 16 * std::numeric_limits<double>::epsilon() * reach) continue;
    found.distortion = largest_element_distortion(mesh, *shape, positions);
    break;
  }
  return found;
}

}  // namespace fempinn::detail
