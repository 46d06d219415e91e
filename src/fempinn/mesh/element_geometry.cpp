#include <fempinn/mesh/element_geometry.hpp>

#include <algorithm>
#include <limits>

#include <fempinn/core/fail.hpp>

namespace fempinn::detail {

bool is_all_hex8(const Mesh& mesh) {
  return mesh.width == 8 && std::ranges::find(mesh.elements, Mesh::no_node) == mesh.elements.end();
}

ElementNodes::ElementNodes(const Mesh& mesh, Index element) : cell_(&cell_of(mesh, element)) {
  const auto nodes = mesh.nodes_of(element);
  origin_ = position(mesh, nodes[0]);
  for (std::size_t k = 0; k < nodes.size(); ++k) offsets_[k] = position(mesh, nodes[k]) - origin_;
}

Frame<double> ElementNodes::frame_at(const Shapes& point) const {
  Triad<double> tangents{};
  for (int node = 1, count = cell_->node_count(); node < count; ++node) {
    FEMPINN_UNROLL
    for (int axis = 0; axis < 3; ++axis) tangents[axis] += point.slopes[node][axis] * offsets_[node];
  }
  return frame_of(tangents);
}

Point ElementNodes::position_at(const Shapes& point) const {
  Point offset{};
  for (int node = 1; node < cell_->node_count(); ++node) offset += point.values[node] * offsets_[node];
  return origin_ + offset;
}

Point centroid(const Mesh& mesh, Index element) {
  if (is_hex8(mesh, element)) return element_shape(mesh, element)[0];
  const auto vertices = vertices_of(mesh, element);
  Point sum{};
  for (const Index node : vertices) sum += position(mesh, node);
  return 1 / static_cast<double>(vertices.size()) * sum;
}

double element_volume(const Mesh& mesh, Index element) {
  if (is_hex8(mesh, element)) return element_volume(element_shape(mesh, element));
  const ElementNodes nodes(mesh, element);
  double volume = 0;
  for (const CellPoint& point : nodes.cell().points()) volume += point.weight * nodes.frame_at(point).jacobian;
  return volume;
}

NodeValues shape_integrals(const Mesh& mesh, Index element) {
  NodeValues integrals{};
  if (is_hex8(mesh, element)) {
    const Octet<Point> shape = element_shape(mesh, element);
    Octet<double> moments{};
    for (const auto& point : gauss_rule(2)) {
      add_value(moments, point.at, point.weight * frame_at(shape, point.at).jacobian);
    }
    std::ranges::copy(to_corners(moments).values, integrals.begin());
    return integrals;
  }
  const ElementNodes nodes(mesh, element);
  for (const CellPoint& point : nodes.cell().points()) {
    const double volume = point.weight * nodes.frame_at(point).jacobian;
    for (int node = 0; node < nodes.cell().node_count(); ++node) integrals[node] += volume * point.values[node];
  }
  return integrals;
}

bool is_shifted_copy(const Mesh& mesh, Index element, Index other, double tolerance) {
  const auto own = mesh.nodes_of(element), others = mesh.nodes_of(other);
  if (own.size() != others.size()) return false;
  const Point origin = position(mesh, own[0]), other_origin = position(mesh, others[0]);
  for (std::size_t corner = 1; corner < own.size(); ++corner) {
    const Point there = position(mesh, others[corner]) - other_origin,
                gap = position(mesh, own[corner]) - origin - there;
    if (dot(gap, gap) > tolerance * tolerance * dot(there, there)) return false;
  }
  return true;
}

double centre_jacobian(const Mesh& mesh, Index element) {
  if (!is_hex8(mesh, element)) return ElementNodes(mesh, element).frame_at(cell_of(mesh, element).centre()).jacobian;
  const std::int32_t* nodes = &mesh.elements[mesh.width * element];
  const auto diagonal = [&](int from, int to) { return position(mesh, nodes[to]) - position(mesh, nodes[from]); };
  const Point a = diagonal(0, 6), b = diagonal(1, 7), c = diagonal(2, 4), d = diagonal(3, 5);
  return dot((a - c) + (d - b), cross((a - c) - (d - b), (a + c) + (b + d))) / 512;
}

[[gnu::flatten]] Octet<Point> element_shape(const Mesh& mesh, Index element) {
  // Differences first, so that a small element far from the origin keeps its digits.
  const Point origin = position(mesh, mesh.elements[mesh.width * element]);
  Octet<Point> corners;
  FEMPINN_UNROLL
  for (int corner = 0; corner < 8; ++corner) {
    corners[corner] = position(mesh, mesh.elements[mesh.width * element + corner]) - origin;
  }
  Octet<Point> shape = to_modes(corners);
  shape[0] += origin;
  return shape;
}

bool is_same_shape(const Octet<Point>& shape, const Octet<Point>& other, double extent) {
  const auto square = [](const Point& vector) { return dot(vector, vector); };
  const double rounding = std::numeric_limits<double>::epsilon() * extent;
  const double shortest = std::min({square(shape[1]), square(shape[2]), square(shape[4])});
  double gap = 0;
  for (int mode = 1; mode < 8; ++mode) gap = std::max(gap, square(shape[mode] - other[mode]));
  return gap <= std::min(rounding * rounding, 1e-24 * shortest);
}

bool is_parallelepiped(const Octet<Point>& shape, double extent) {
  return is_same_shape(shape, {{{}, shape[1], shape[2], {}, shape[4], {}, {}, {}}}, extent);
}

double element_volume(const Octet<Point>& shape, int gauss_order) {
  // The divergence of the position is 3.
  const Octet<Point> integrals = gradient_integrals(shape, gauss_rule(gauss_order).mean_square);
  double divergence = 0;
  for (int mode = 1; mode < 8; ++mode) divergence += dot(integrals[mode], shape[mode]);
  return divergence / 3;
}

const Quadrature<double>& gauss_rule(int order) {
  static const std::array rules{Quadrature<double>(1), Quadrature<double>(2), Quadrature<double>(3)};
  if (order < 1 || order > 3) refuse("gauss_order is {}, but it must be 1, 2 or 3", order);
  return rules[order - 1];
}

}  // namespace fempinn::detail
