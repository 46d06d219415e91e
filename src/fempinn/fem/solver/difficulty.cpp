#include <fempinn/fem/solver/difficulty.hpp>

#include <algorithm>
#include <cmath>

#include <fempinn/core/random.hpp>
#include <fempinn/fem/element_geometry.hpp>
#include <fempinn/fem/topology.hpp>

namespace fempinn::detail {
namespace {

/// The distances between an element's opposite faces, along its natural axes.
std::array<double, 3> element_spans(const Mesh& mesh, Index element) {
  const Octet<Point> shape = element_shape(mesh, element);
  return {2 * norm(shape[1]), 2 * norm(shape[2]), 2 * norm(shape[4])};
}

}  // namespace

Difficulty difficulty_of(const Mesh& mesh, double largest_poisson) {
  const double bulk = std::max(1.0, 1 / (1 - 2 * largest_poisson));

  // Sums over all elements, or over some at random.
  const Index count = std::min<Index>(mesh.element_count(), 4096);
  const FaceNeighbours neighbours(mesh);
  Random random(1);
  double volume = 0, surface = 0, curvature = 0, breadth = 0, aspect = 0;
  for (Index k = 0; k < count; ++k) {
    const Index element = count == mesh.element_count() ? k : random.below(mesh.element_count());
    const std::array<double, 3> spans = element_spans(mesh, element);
    const double size = spans[0] * spans[1] * spans[2];
    const double shortest = *std::min_element(spans.begin(), spans.end());
    const double longest = *std::max_element(spans.begin(), spans.end());
    volume += size;
    curvature += size / (shortest * shortest);
    breadth += longest / static_cast<double>(count);
    aspect += longest / shortest / static_cast<double>(count);
    for (int face = 0; face < 6; ++face) {
      if (!neighbours.across({element, face / 2, face % 2})) surface += size / spans[face / 2];
    }
  }
  const double length = bounds(mesh).extent();
  // That of a plate, half that of a bar, and a third of a cube's edge.
  const double thickness = 2 * volume / std::max(surface, 6 * volume / length);
  const double slenderness = length / (3 * thickness);

  // Elements broader than the part is thick bend in ways that neither smoothing nor rigid-body modes capture.
  const double flatness = std::clamp(aspect / 2, 1.0, 2.0) * std::max(1.0, 2 * breadth / thickness);
  return {length * std::sqrt(curvature / volume * bulk) * slenderness, (2 + bulk) * flatness};
}

}  // namespace fempinn::detail
