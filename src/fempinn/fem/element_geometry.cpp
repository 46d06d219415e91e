#include <fempinn/fem/element_geometry.hpp>

#include <algorithm>
#include <limits>

#include <fempinn/core/fail.hpp>

namespace fempinn::detail {

Octet<Point> element_shape(const Mesh& mesh, Index element) {
  // Differences first, so that a small element far from the origin keeps its digits.
  const Point origin = position(mesh, mesh.elements[8 * element]);
  Octet<Point> corners;
  for (int corner = 0; corner < 8; ++corner) {
    corners[corner] = position(mesh, mesh.elements[8 * element + corner]) - origin;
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

Octet<double> corner_volumes(const Octet<Point>& shape) {
  Octet<double> moments{};
  for (const auto& point : gauss_rule(2)) {
    add_value(moments, point.at, point.weight * frame_at(shape, point.at).jacobian);
  }
  return to_corners(moments);
}

const Quadrature<double>& gauss_rule(int order) {
  static const std::array rules{Quadrature<double>(1), Quadrature<double>(2), Quadrature<double>(3)};
  if (order < 1 || order > 3) refuse("gauss_order is {}, but it must be 1, 2 or 3", order);
  return rules[order - 1];
}

}  // namespace fempinn::detail
