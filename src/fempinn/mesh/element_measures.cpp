#include <fempinn/mesh/element_measures.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

namespace fempinn::detail {

namespace {

/// A hexahedron whose scaled Jacobian is under the first is badly shaped, which is the usual limit of their meshers.
/// The second is for cells with triangular faces: Gmsh's optimised tetrahedra go down to about 0.2 as a matter of
/// course.
constexpr double least_of_hexahedron = 0.2, least_of_other_cell = 0.05;

/// The edges at one vertex of a cell, in natural coordinates.
struct VertexEdges {
  Triad<double> edges;
  double volume;  ///< Their triple product.
};

const std::vector<VertexEdges>& edges_by_vertex(const Cell& cell) {
  static const auto tables = [] {
    std::array<std::vector<VertexEdges>, most_cell_nodes + 1> all;
    for (const Cell& each : Cell::all()) {
      for (int vertex = 0; vertex < each.vertex_count(); ++vertex) {
        Triad<double> edges{};
        int count = 0;
        for (const auto [a, b] : each.quadratic().definition().edges) {
          if ((a == vertex || b == vertex) && count < 3) edges[count++] = each.positions()[b] - each.positions()[a];
        }
        all[each.node_count()].push_back({edges, std::abs(dot(edges[0], cross(edges[1], edges[2])))});
      }
    }
    return all;
  }();
  return tables[cell.node_count()];
}

Point combination(const Point& weights, const Triad<double>& vectors) {
  return weights[0] * vectors[0] + weights[1] * vectors[1] + weights[2] * vectors[2];
}

/// The slopes along the natural axes, at an element's centre, of a field [N, 3].
Triad<double> centre_slopes(const Mesh& mesh, Index element, std::span<const double> field) {
  const auto nodes = mesh.nodes_of(element);
  const Shapes& centre = cell_of(mesh, element).centre();
  const auto value = [&](Index node) { return Point{field[3 * node], field[3 * node + 1], field[3 * node + 2]}; };
  const Point first = value(nodes[0]);
  Triad<double> slopes{};
  for (int k = 1; k < std::ssize(nodes); ++k) {
    const Point offset = value(nodes[k]) - first;
    FEMPINN_UNROLL
    for (int axis = 0; axis < 3; ++axis) slopes[axis] += centre.slopes[k][axis] * offset;
  }
  return slopes;
}

double hex8_scaled_jacobian(const Mesh& mesh, Index element) {
  const Octet<Point> shape = element_shape(mesh, element);
  double least = frame_at(shape, Point{}).jacobian;
  if (!is_parallelepiped(shape, std::numeric_limits<double>::max())) {
    for (const auto& point : gauss_rule(2)) least = std::min(least, frame_at(shape, point.at).jacobian);
  }
  return least / (norm(shape[1]) * norm(shape[2]) * norm(shape[4]));
}

}  // namespace

double scaled_jacobian(const Mesh& mesh, Index element) {
  if (is_hex8(mesh, element)) return hex8_scaled_jacobian(mesh, element);
  const ElementNodes nodes(mesh, element);
  double least = std::numeric_limits<double>::infinity(), squarest = 0;
  for (const CellPoint& point : nodes.cell().points()) least = std::min(least, nodes.frame_at(point).jacobian);
  const Triad<double> tangents = centre_slopes(mesh, element, mesh.nodes);
  for (const auto& [edges, volume] : edges_by_vertex(nodes.cell())) {
    double lengths = 1;
    for (const Point& edge : edges.values) lengths *= norm(combination(edge, tangents));
    squarest = std::max(squarest, volume / lengths);
  }
  return least * squarest;
}

std::optional<Extreme> worst_shaped_element(const Mesh& mesh) {
  std::optional<Extreme> worst;
  for (Index element = 0; element < mesh.element_count(); ++element) {
    if (element > 0 && is_shifted_copy(mesh, element, element - 1)) continue;
    const double quality = scaled_jacobian(mesh, element);
    const double limit = cell_of(mesh, element).vertex_count() == 8 ? least_of_hexahedron : least_of_other_cell;
    if (quality < limit && (!worst || quality < worst->value)) worst = {element, quality};
  }
  return worst;
}

double element_thickness(const Mesh& mesh, Index element) {
  if (is_hex8(mesh, element)) {
    const auto [normals, jacobian] = frame_at(element_shape(mesh, element), Point{});
    return 2 * jacobian /
           std::sqrt(std::max({dot(normals[0], normals[0]), dot(normals[1], normals[1]), dot(normals[2], normals[2])}));
  }
  const Cell& cell = cell_of(mesh, element);
  const auto [normals, jacobian] = frame_of(centre_slopes(mesh, element, mesh.nodes));
  double thickness = std::numeric_limits<double>::infinity();
  for (const Facet& facet : cell.facets()) {
    const Point origin = cell.positions()[facet.nodes[0]], inward = natural_normal(cell, facet);
    double depth = 0;
    for (const Point& vertex : cell.definition().vertices) depth = std::max(depth, dot(vertex - origin, inward));
    thickness = std::min(thickness, depth * jacobian / norm(combination(inward, normals)));
  }
  return thickness;
}

double steepest_slope(const Mesh& mesh) {
  double steepest = 0;
  for (Index element = 0; element < mesh.element_count(); ++element) {
    if (element > 0 && is_shifted_copy(mesh, element, element - 1)) continue;
    double slope = 0;
    if (is_hex8(mesh, element)) {
      slope = 6 / element_thickness(mesh, element);  // Along each of three axes, a displacement changes by at most 2.
    } else {
      const Cell& cell = cell_of(mesh, element);
      const auto [normals, jacobian] = frame_of(centre_slopes(mesh, element, mesh.nodes));
      for (int k = 0; k < cell.node_count(); ++k)
        slope += norm(combination(cell.centre().slopes[k], normals)) / std::abs(jacobian);
    }
    steepest = std::max(steepest, slope);
  }
  return steepest;
}

Extreme longest_vector(std::span<const double> vectors) {
  Extreme longest;
  for (Index node = 0; 3 * node < std::ssize(vectors); ++node) {
    const Point vector{vectors[3 * node], vectors[3 * node + 1], vectors[3 * node + 2]};
    if (dot(vector, vector) > longest.value) longest = {node, dot(vector, vector)};
  }
  return {longest.place, std::sqrt(longest.value)};
}

Triad<double> centre_gradient(const Mesh& mesh, Index element, std::span<const double> displacement) {
  const Triad<double> slopes = centre_slopes(mesh, element, displacement);
  const auto [normals, jacobian] = frame_of(centre_slopes(mesh, element, mesh.nodes));
  Triad<double> rows;
  for (int i = 0; i < 3; ++i) {
    rows[i] = 1 / jacobian * combination({slopes[0][i], slopes[1][i], slopes[2][i]}, normals);
  }
  return rows;
}

}  // namespace fempinn::detail
