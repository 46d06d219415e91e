#pragma once

#include <optional>

#include <fempinn/mesh/element_geometry.hpp>

namespace fempinn::detail {

struct MeshPoint {
  Index element;
  NodeValues weights;  ///< The element's shape functions there.
};

/// The element that holds a position. One that lies outside by up to a twentieth of an element, as a point of a curved
/// surface may, belongs to the nearest.
std::optional<MeshPoint> locate(const Mesh& mesh, const Point& at);

}  // namespace fempinn::detail
