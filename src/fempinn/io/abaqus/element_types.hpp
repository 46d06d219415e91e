// The element types of Abaqus and CalculiX, by their names in capitals.
#pragma once

#include <optional>
#include <string_view>

#include <fempinn/fem/mesh.hpp>

namespace fempinn::detail {

/// The element that stands in for a stress hexahedron; nothing for any other type. One-point integration is there to
/// avoid locking, and so are the incompatible modes, which need no hourglass control.
inline std::optional<ElementKind> element_kind(std::string_view type) {
  if (type == "C3D8" || type == "C3D8S") return ElementKind::full;
  if (type == "C3D8I" || type == "C3D8R") return ElementKind::incompatible;
  if (type == "C3D8H" || type == "C3D8HS" || type == "C3D8IH" || type == "C3D8RH") return ElementKind::bbar;
  return std::nullopt;
}

/// Surface elements, which carry loads and have no stiffness.
inline bool is_skin(std::string_view type) { return type == "SFM3D4" || type == "SFM3D4R"; }

/// Eight-node bricks of any physics: DC3D8 and C3D8T make as good a mesh as C3D8.
inline bool is_hexahedron(std::string_view type) { return type.find("C3D8") != std::string_view::npos; }

/// Whether it fills a volume, so that leaving it out would leave a hole.
inline bool is_solid(std::string_view type) {
  for (const std::string_view stem : {"SC6", "SC8", "CSS8", "COH3D", "GK3D", "CIN3D", "CCL", "F3D", "Q3D"}) {
    if (type.starts_with(stem)) return true;
  }
  return type.find("C3D") != std::string_view::npos;
}

}  // namespace fempinn::detail
