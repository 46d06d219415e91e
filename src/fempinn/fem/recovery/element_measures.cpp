#include <fempinn/fem/recovery/element_measures.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

namespace fempinn::detail {

double scaled_jacobian(const Mesh& mesh, Index element) {
  const Octet<Point> shape = element_shape(mesh, element);
  double least = frame_at(shape, Point{}).jacobian;
  if (!is_parallelepiped(shape, std::numeric_limits<double>::max())) {
    for (const auto& point : gauss_rule(2)) least = std::min(least, frame_at(shape, point.at).jacobian);
  }
  return least / (norm(shape[1]) * norm(shape[2]) * norm(shape[4]));
}

Extreme worst_shaped_element(const Mesh& mesh) {
  Extreme worst{0, 1};
  for (Index element = 0; element < mesh.element_count(); ++element) {
    if (const double quality = scaled_jacobian(mesh, element); quality < worst.value) worst = {element, quality};
  }
  return worst;
}

double thinnest_extent(const Mesh& mesh) {
  double thinnest = std::numeric_limits<double>::infinity();
  for (Index element = 0; element < mesh.element_count(); ++element) {
    const auto [normals, jacobian] = frame_at(element_shape(mesh, element), Point{});
    const double widest =
        std::max({dot(normals[0], normals[0]), dot(normals[1], normals[1]), dot(normals[2], normals[2])});
    thinnest = std::min(thinnest, 2 * jacobian / std::sqrt(widest));
  }
  return thinnest;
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
  Octet<Point> corners;
  for (int k = 0; k < 8; ++k)
    std::copy_n(&displacement[3 * Index{mesh.elements[8 * element + k]}], 3, corners[k].values);
  const Triad<double> slopes = natural_gradient(to_modes(corners), Point{});
  const auto [normals, jacobian] = frame_at(element_shape(mesh, element), Point{});
  Triad<double> rows;
  for (int i = 0; i < 3; ++i) {
    rows[i] = 1 / jacobian * (slopes[0][i] * normals[0] + slopes[1][i] * normals[1] + slopes[2][i] * normals[2]);
  }
  return rows;
}

}  // namespace fempinn::detail
