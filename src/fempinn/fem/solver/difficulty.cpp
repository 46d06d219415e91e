#include <fempinn/fem/solver/difficulty.hpp>

#include <algorithm>
#include <cmath>

namespace fempinn::detail {
namespace {

/// The distances between an element's opposite faces, ascending.
std::array<double, 3> element_spans(const Mesh& mesh, Index element) {
  constexpr int signs[3][8] = {
      {-1, 1, 1, -1, -1, 1, 1, -1}, {-1, -1, 1, 1, -1, -1, 1, 1}, {-1, -1, -1, -1, 1, 1, 1, 1}};
  std::array<double, 3> spans{};
  for (int direction = 0; direction < 3; ++direction) {
    double squared = 0;
    for (int axis = 0; axis < 3; ++axis) {
      double span = 0;
      for (int corner = 0; corner < 8; ++corner) {
        span += signs[direction][corner] * mesh.nodes[3 * Index{mesh.elements[8 * element + corner]} + axis] / 4;
      }
      squared += span * span;
    }
    spans[direction] = std::sqrt(squared);
  }
  std::sort(spans.begin(), spans.end());
  return spans;
}

}  // namespace

Difficulty difficulty_of(const Body& body) {
  const Mesh& mesh = body.mesh();
  const auto elements = static_cast<double>(mesh.element_count());
  std::vector<std::uint8_t> used(mesh.node_count(), 0);
  for (const std::int32_t node : mesh.elements) used[node] = 1;

  double fineness = 0;
  double aspect = 0;
  double bulk = 1;
  for (Index element = 0; element < mesh.element_count(); ++element) {
    const std::array<double, 3> spans = element_spans(mesh, element);
    fineness += 1 / (spans[0] * spans[0] * elements);
    aspect += spans[2] / (spans[0] * elements);
    bulk = std::max(bulk, 1 / (1 - 2 * body.poisson(element)));
  }
  // A plate of n layers has (n + 1) / n nodes an element, and a bar or a block is thicker than that makes it seem.
  const double surplus = static_cast<double>(std::count(used.begin(), used.end(), 1)) / elements - 1;
  const double layers = 1 / std::clamp(surplus, 1e-3, 1.0);
  const Bounds box = bounds(mesh);
  const double length = std::max({box.high[0] - box.low[0], box.high[1] - box.low[1], box.high[2] - box.low[2]});
  const double cells_along = length * std::sqrt(fineness);
  const double slenderness = std::max(1.0, cells_along / (3 * layers));

  // Flat elements in a thin part bend in ways that neither smoothing nor rigid-body modes capture.
  const double flatness = std::clamp(aspect / 2, 1.0, 2.0) * std::max(1.0, aspect / layers);
  return {cells_along * slenderness * std::sqrt(bulk), (2 + bulk) * flatness};
}

}  // namespace fempinn::detail
