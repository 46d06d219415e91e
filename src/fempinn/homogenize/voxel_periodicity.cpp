#include <fempinn/homogenize/voxel_periodicity.hpp>

#include <cmath>
#include <map>
#include <optional>

namespace fempinn::detail {
namespace {

using GridPoint = Image::Counts;

/// The place in the box of the point that is whole periods away from this one.
Index wrapped_place(const GridPoint& point, const Image::Counts& shape) {
  Index place = 0;
  for (int axis = 3; axis-- > 0;) place = place * shape[axis] + (point[axis] % shape[axis] + shape[axis]) % shape[axis];
  return place;
}

}  // namespace

Constraint periodic_voxels(const Mesh& mesh, std::span<const double> young, const ImageBox& box, Index first_control) {
  std::vector<bool> is_solid(mesh.node_count());
  for (Index element = 0; element < mesh.element_count(); ++element) {
    for (const Index node : mesh.nodes_of(element)) is_solid[node] = is_solid[node] || young[element] > 0;
  }
  Constraint constraint{"the periodicity of the image"};
  std::map<Index, std::pair<Index, GridPoint>> leaders;
  for (Index node = 0; node < mesh.node_count(); ++node) {
    GridPoint point{};
    bool is_on_side = false;
    for (int axis = 0; axis < 3; ++axis) {
      point[axis] = std::llround(mesh.nodes[3 * node + axis] / box.spacing[axis]);
      is_on_side = is_on_side || point[axis] % box.shape[axis] == 0;
    }
    if (!is_solid[node] || !is_on_side) continue;
    const auto [leader, origin] = leaders.try_emplace(wrapped_place(point, box.shape), node, point).first->second;
    for (int along = 0; along < 3 && leader != node; ++along) {
      Equation& equation =
          constraint.equations.emplace_back(Equation{{{3 * node + along, 1}, {3 * leader + along, -1}}});
      for (int axis = 0; axis < 3; ++axis) {
        if (point[axis] != origin[axis])
          equation.terms.push_back({3 * (first_control + axis) + along, point[axis] > origin[axis] ? -1.0 : 1.0});
      }
    }
  }
  return constraint;
}

/// A piece runs on if a walk through it meets one of its voxels again in another cell.
std::vector<Index> loose_voxels(const Mesh& mesh, std::span<const double> young, const ImageBox& box) {
  const auto [width, height, depth] = box.shape;
  std::vector<std::int32_t> element_at(width * height * depth, -1);
  for (std::int32_t element = 0; element < mesh.element_count(); ++element) {
    if (young[element] > 0) element_at[mesh.element_ids[element]] = element;
  }
  std::vector<std::optional<GridPoint>> reached_at(mesh.element_count());
  std::vector<Index> loose, piece;
  for (Index seed = 0; seed < mesh.element_count(); ++seed) {
    if (young[seed] == 0 || reached_at[seed]) continue;
    const Index voxel = mesh.element_ids[seed];
    reached_at[seed] = {voxel % width, voxel / width % height, voxel / width / height};
    piece = {seed};
    bool runs_on = false;
    for (std::size_t next = 0; next < piece.size(); ++next) {
      for (int side = 0; side < 6; ++side) {
        GridPoint point = *reached_at[piece[next]];
        point[side / 2] += side % 2 == 0 ? -1 : 1;
        const Index neighbour = element_at[wrapped_place(point, box.shape)];
        if (neighbour < 0) continue;
        if (!reached_at[neighbour]) {
          reached_at[neighbour] = point;
          piece.push_back(neighbour);
        }
        runs_on = runs_on || reached_at[neighbour] != point;
      }
    }
    if (!runs_on) loose.insert(loose.end(), piece.begin(), piece.end());
  }
  return loose;
}

}  // namespace fempinn::detail
