#include <fempinn/solve/reference/difficulty.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include <fempinn/core/random.hpp>
#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/faces.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {
namespace {

/// An element as a box that is about as stiff.
struct ElementBox {
  double volume = 0, free_surface = 0;
  double shortest = std::numeric_limits<double>::infinity(), longest = 0;  ///< Between neighbouring nodes.
};

ElementBox box_of(const Mesh& mesh, const Incidence& at, Index element) {
  const auto first = static_cast<Face>(element_sides * element);
  const Cell& cell = cell_of(mesh, element);
  ElementBox box{element_volume(mesh, element)};
  for (Face face = first; face < first + std::ssize(cell.facets()); ++face) {
    const auto [x, y, z] = inward_area(mesh, face);
    const double area = std::hypot(x, y, z);
    if (element_across(mesh, at, face) < 0) box.free_surface += area;
    // The height over this face: the volume is the area times all of it in a prism, and a third in a tetrahedron.
    const double height = (cell.vertex_count() == 4 ? 3 : 1) * box.volume / area / (cell.is_quadratic() ? 2 : 1);
    if (!std::isfinite(height)) continue;
    box.shortest = std::min(box.shortest, height);
    box.longest = std::max(box.longest, height);
  }
  return box;
}

}  // namespace

Difficulty difficulty_of(const Mesh& mesh, double largest_poisson) {
  const double bulk = std::max(1.0, 1 / (1 - 2 * largest_poisson));

  // Sums over all elements, or over some at random.
  const Index count = std::min<Index>(mesh.element_count(), 4096);
  const Incidence at = incidence(mesh);
  Random random(1);
  double volume = 0, surface = 0, curvature = 0, breadth = 0, aspect = 0;
  for (Index k = 0; k < count; ++k) {
    const Index element = count == mesh.element_count() ? k : random.below(mesh.element_count());
    const auto [size, free_surface, shortest, longest] = box_of(mesh, at, element);
    volume += size;
    curvature += size / (shortest * shortest);
    breadth += longest / static_cast<double>(count);
    aspect += longest / shortest / static_cast<double>(count);
    surface += free_surface;
  }
  const double length = bounds(mesh).extent();
  // This gives a plate's thickness, half of a bar's, and a third of a cube's edge.
  const double thickness = 2 * volume / std::max(surface, 6 * volume / length);
  const double slenderness = length / (3 * thickness);

  // Elements broader than the part is thick bend in ways that neither smoothing nor rigid-body modes capture.
  const double flatness = std::clamp(aspect / 2, 1.0, 2.0) * std::max(1.0, 2 * breadth / thickness);
  return {length * std::sqrt(curvature / volume * bulk) * slenderness, (2 + bulk) * flatness};
}

}  // namespace fempinn::detail
