// The element types of Abaqus and CalculiX, by their names in capitals.
#pragma once

#include <optional>
#include <string_view>

#include <fempinn/fem/mesh.hpp>

namespace fempinn::detail {

/// The solver that a deck was written for. The two mean different elements by C3D8 and by C3D8I.
enum class Dialect { calculix, abaqus };

/// The element that stands for a stress hexahedron; nothing for any other type. Abaqus's C3D8 takes the mean
/// dilatation, and its C3D8I has four more modes against volumetric locking. One-point integration and the hybrid types
/// are there to avoid locking, so they get the element that does not lock.
inline std::optional<ElementKind> element_kind(std::string_view type, Dialect dialect) {
  const bool is_abaqus = dialect == Dialect::abaqus;
  if (type == "C3D8") return is_abaqus ? ElementKind::bbar : ElementKind::full;
  if (type == "C3D8S") return ElementKind::bbar;
  if (type == "C3D8I") return is_abaqus ? ElementKind::enhanced : ElementKind::incompatible;
  for (const std::string_view stand_in : {"C3D8R", "C3D8H", "C3D8HS", "C3D8IH", "C3D8RH"}) {
    if (type == stand_in) return ElementKind::enhanced;
  }
  return std::nullopt;
}

/// Springs, connectors and the like. They exist only to pass force between nodes, so no mesher marks a group with them.
inline bool is_link(std::string_view type) {
  for (const std::string_view stem : {"SPRING", "CONN", "GAP", "JOINT", "DCOUP", "ITS"}) {
    if (type.starts_with(stem)) return true;
  }
  return false;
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
