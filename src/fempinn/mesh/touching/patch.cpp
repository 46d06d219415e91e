#include <fempinn/mesh/touching/patch.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <fempinn/mesh/element_measures.hpp>
#include <fempinn/mesh/face_table.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {
namespace {

/// Faces that overlap by less than this share of the smaller one are neighbours with a slightly crooked common edge.
constexpr double least_overlap = 0.01;
/// How far the corners of an overlap are drawn toward its middle, so that no point lies at the root of a notch.
constexpr double corner_inset = 0.1;

std::array<Point, 4> face_corners(const Mesh& mesh, Face face) {
  const Quad nodes = face_nodes(mesh, face);
  return {position(mesh, nodes[0]), position(mesh, nodes[1]), position(mesh, nodes[2]), position(mesh, nodes[3])};
}

/// A convex polygon on a face, by the face's own two coordinates, which run from 0 to 1. It starts as the whole face.
class FacePolygon {
 public:
  using Coordinates = SmallVector<double, 2>;

  FacePolygon(const Mesh& mesh, Face face)
      : nodes_(mesh, face / element_sides),
        count_(facet_of(mesh, face).vertex_count),
        corners_(face_corners(mesh, face)) {
    for (int i = 0; i < count_; ++i) natural_[i] = nodes_.cell().positions()[facet_of(mesh, face).nodes[i]];
    if (count_ == 4) return;
    // A triangle is half of a parallelogram.
    corners_[3] = corners_[0] + (corners_[2] - corners_[1]);
    natural_[3] = natural_[0] + (natural_[2] - natural_[1]);
  }

  /// Keeps what lies on the side of a plane that `normal` points to (Sutherland and Hodgman).
  void clip(const Point& origin, const Point& normal) {
    const auto vertices = vertices_;
    std::array<double, most_vertices> heights{};
    const int count = std::exchange(count_, 0);
    for (int i = 0; i < count; ++i) heights[i] = dot(point(vertices[i]) - origin, normal);
    for (int i = 0; i < count && count_ + 2 <= most_vertices; ++i) {
      const int next = (i + 1) % count;
      if (heights[i] >= 0) vertices_[count_++] = vertices[i];
      if ((heights[i] >= 0) == (heights[next] >= 0)) continue;
      vertices_[count_++] = vertices[i] + heights[i] / (heights[i] - heights[next]) * (vertices[next] - vertices[i]);
    }
  }

  double area() const {
    Point twice{};
    const Point first = point(vertices_[0]);
    for (int i = 2; i < count_; ++i) twice += cross(point(vertices_[i - 1]) - first, point(vertices_[i]) - first);
    return norm(twice) / 2;
  }

  /// Its middle, and a point near each vertex, on the face as it curves.
  std::vector<Point> inner_points() const {
    Coordinates middle{};
    for (int i = 0; i < count_; ++i) middle += 1.0 / count_ * vertices_[i];
    std::vector<Point> points{curved_point(middle)};
    for (int i = 0; i < count_; ++i)
      points.push_back(curved_point(vertices_[i] + corner_inset * (middle - vertices_[i])));
    return points;
  }

 private:
  static constexpr int most_vertices = 12;  ///< Four planes leave a flat face at most eight.

  static Point bilinear(const std::array<Point, 4>& corners, const Coordinates& at) {
    const Point near = corners[0] + at[0] * (corners[1] - corners[0]);
    const Point far = corners[3] + at[0] * (corners[2] - corners[3]);
    return near + at[1] * (far - near);
  }
  Point point(const Coordinates& at) const { return bilinear(corners_, at); }
  Point curved_point(const Coordinates& at) const {
    const Cell& cell = nodes_.cell();
    return cell.is_quadratic() ? nodes_.position_at(cell.shapes_at(bilinear(natural_, at))) : point(at);
  }

  ElementNodes nodes_;
  int count_;
  std::array<Point, 4> corners_, natural_{};  ///< The face's corners in space, and in the cell.
  std::array<Coordinates, most_vertices> vertices_{{{0, 0}, {1, 0}, {1, 1}, {0, 1}}};
};

/// Newton's method for the natural coordinates of a point. `evaluate` gives the frame at a guess, and how far it
/// misses.
template <class Evaluate>
bool is_within(const Cell& cell, const Evaluate& evaluate) {
  constexpr int most_newton_steps = 12;
  constexpr double converged = 1e-6;  // In natural coordinates, and so well under any tolerance of a patch.
  Point at = cell.centre_position();
  for (int iteration = 0; iteration < most_newton_steps; ++iteration) {
    const auto [frame, miss] = evaluate(at);
    if (!(frame.jacobian > 0)) return false;
    const Point step = 1 / frame.jacobian *
                       Point{dot(frame.normals[0], miss), dot(frame.normals[1], miss), dot(frame.normals[2], miss)};
    at = at - step;
    if (norm(step) >= converged) continue;
    return std::ranges::all_of(cell.facets(), [&](const Facet& facet) {
      return dot(at - cell.positions()[facet.nodes[0]], natural_normal(cell, facet)) >= 0;
    });
  }
  return false;
}

}  // namespace

FaceNodes::FaceNodes(const Mesh& mesh, Face face) {
  const auto all = mesh.nodes_of(face / element_sides);
  for (const int node : facet_of(mesh, face).nodes) nodes_[count_++] = all[node];
}

Tolerance::Tolerance(const Mesh& mesh) {
  const auto [low, high] = bounds(mesh);
  rounding_ = 1e-6 * std::hypot(high[0] - low[0], high[1] - low[1], high[2] - low[2]);
}

std::vector<Patch> free_patches(const Mesh& mesh) {
  const Tolerance tolerance(mesh);
  const std::vector<Face> faces = FaceTable(mesh).surface();
  std::vector<Patch> patches;
  patches.reserve(faces.size());
  for (const Face face : faces) {
    const std::array<Point, 4> x = face_corners(mesh, face);
    const Point outward = cross(x[3] - x[1], x[2] - x[0]);
    const double area = norm(outward) / 2, thickness = element_thickness(mesh, face / element_sides);
    // A face between nodes that are distinct but in one place has only rounding for a normal.
    if (!std::isfinite(area * thickness) || thickness <= 0 || area <= 1e-8 * thickness * thickness) continue;
    patches.push_back({face, 0.5 / area * outward, area, tolerance.at(thickness)});
  }
  return patches;
}

std::vector<Point> covered_points(const Mesh& mesh, const Patch& patch, const Patch& cover) {
  FacePolygon overlap(mesh, patch.face);
  const std::array<Point, 4> outline = face_corners(mesh, cover.face);
  for (int i = 0; i < 4; ++i) {
    const Point edge = outline[(i + 1) % 4] - outline[i];
    if (norm(edge) > cover.tolerance) overlap.clip(outline[i], cross(edge, cover.normal));
  }
  if (overlap.area() <= least_overlap * std::min(patch.area, cover.area)) return {};
  return overlap.inner_points();
}

bool element_contains(const Mesh& mesh, Index element, const Point& point) {
  const Cell& cell = cell_of(mesh, element);
  if (is_hex8(mesh, element)) {
    Octet<Point> shape = element_shape(mesh, element);
    shape[0] = shape[0] - point;
    return is_within(cell, [&](const Point& at) { return std::pair(frame_at(shape, at), interpolate(shape, at)); });
  }
  const ElementNodes nodes(mesh, element);
  return is_within(cell, [&](const Point& at) {
    const Shapes shapes = cell.shapes_at(at);
    return std::pair(nodes.frame_at(shapes), nodes.position_at(shapes) - point);
  });
}

}  // namespace fempinn::detail
