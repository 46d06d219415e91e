#include <fempinn/mesh/locate.hpp>

#include <algorithm>

#include <fempinn/mesh/element_measures.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {
namespace {

/// Newton's method from the centre. It gives nothing for a position that is far from the element.
std::optional<Point> natural_coordinates(const ElementNodes& element, const Point& at) {
  const Cell& cell = element.cell();
  Point natural = cell.centre_position();
  for (int iteration = 0; iteration < 30 && norm(natural) < 10; ++iteration) {
    const Shapes shapes = cell.shapes_at(natural);
    const auto [normals, jacobian] = element.frame_at(shapes);
    const Point miss = at - element.position_at(shapes);
    const Point step = 1 / jacobian * Point{dot(normals[0], miss), dot(normals[1], miss), dot(normals[2], miss)};
    natural += step;
    if (norm(step) < 1e-7) return natural;
  }
  return std::nullopt;
}

/// How far natural coordinates lie outside a cell, as a share of its first edge. It is negative inside.
double distance_outside(const Cell& cell, const Point& natural) {
  double distance = -1;
  for (const Facet& facet : cell.facets()) {
    const Point inward = natural_normal(cell, facet);
    distance = std::max(distance, dot(inward, cell.positions()[facet.nodes[0]] - natural) / norm(inward));
  }
  return distance / norm(cell.positions()[1] - cell.positions()[0]);
}

}  // namespace

std::optional<MeshPoint> locate(const Mesh& mesh, const Point& at) {
  std::optional<MeshPoint> nearest;
  double least_distance = 0.05;
  for (Index element = 0; element < mesh.element_count() && least_distance > 0; ++element) {
    Bounds box;
    for (const Index node : mesh.nodes_of(element)) box.include(&mesh.nodes[3 * node]);
    const double margin = box.extent() / 4;
    const auto is_near = [&](int axis) {
      return at[axis] > box.low[axis] - margin && at[axis] < box.high[axis] + margin;
    };
    if (!is_near(0) || !is_near(1) || !is_near(2)) continue;
    const ElementNodes nodes(mesh, element);
    const std::optional<Point> natural = natural_coordinates(nodes, at);
    if (!natural || distance_outside(nodes.cell(), *natural) >= least_distance) continue;
    least_distance = distance_outside(nodes.cell(), *natural);
    nearest = {element, nodes.cell().shapes_at(*natural).values};
  }
  return nearest;
}

}  // namespace fempinn::detail
