// The element types of Abaqus and CalculiX, by their names in capitals.
#pragma once

#include <optional>
#include <string_view>

#include <fempinn/mesh/cells/cell.hpp>
#include <fempinn/mesh/mesh.hpp>

namespace fempinn::detail {

/// The solver that a deck was written for. The two mean different elements by C3D8 and by C3D8I.
enum class Dialect { calculix, abaqus };

/// The cell of a solid of any physics, since DC3D8 and C3D8T make as good a mesh as C3D8. It is null for any other
/// type, and for those that end in V, whose number of nodes varies.
inline const Cell* cell_of_type(std::string_view type) {
  const std::size_t start = type.find("C3D");
  if (start == std::string_view::npos || type.ends_with('V')) return nullptr;
  const std::string_view name = type.substr(start, type.find_first_not_of("0123456789", start + 3) - start);
  for (const Cell& cell : Cell::all()) {
    if (cell.definition().abaqus_name == name) return &cell;
  }
  return nullptr;
}

/// The nodes of a triangle or a quadrilateral of plane stress, plane strain or conduction; 0 for any other type.
inline std::size_t plane_nodes(std::string_view type) {
  for (const std::string_view stem : {"CPS", "CPE", "DC2D"}) {
    const char count = type.starts_with(stem) && type.size() > stem.size() ? type[stem.size()] : '0';
    if (count == '3' || count == '4' || count == '6' || count == '8') return count - '0';
  }
  return 0;
}

/// What a type of element is solved with.
struct ElementType {
  std::string_view name;
  ElementKind calculix, abaqus;
  /// The hybrid and modified types, and one-point integration, are there to avoid locking. Each gets the element of its
  /// cell that locks least.
  bool is_stand_in = false;

  ElementKind kind(Dialect dialect) const { return dialect == Dialect::abaqus ? abaqus : calculix; }
};

/// Null for a type that has no element here.
inline const ElementType* element_type(std::string_view type) {
  using enum ElementKind;
  // Abaqus's C3D8 takes the mean dilatation, and its C3D8I has four more modes against volumetric locking.
  static constexpr ElementType types[] = {{"C3D4", full, full},
                                          {"C3D4H", enhanced, enhanced, true},
                                          {"C3D10", full, full},
                                          {"C3D10HS", full, full, true},
                                          {"C3D10I", full, full, true},
                                          {"C3D10H", full, full, true},
                                          {"C3D10M", full, full, true},
                                          {"C3D10MH", full, full, true},
                                          {"C3D6", reduced, reduced},
                                          {"C3D6H", reduced, reduced, true},
                                          {"C3D15", full, full},
                                          {"C3D15H", full, full, true},
                                          {"C3D8", full, bbar},
                                          {"C3D8S", bbar, bbar},
                                          {"C3D8I", incompatible, enhanced},
                                          {"C3D8R", enhanced, enhanced, true},
                                          {"C3D8H", enhanced, enhanced, true},
                                          {"C3D8HS", enhanced, enhanced, true},
                                          {"C3D8IH", enhanced, enhanced, true},
                                          {"C3D8RH", enhanced, enhanced, true},
                                          {"C3D20", full, full},
                                          {"C3D20R", reduced, reduced},
                                          {"C3D20H", reduced, reduced, true},
                                          {"C3D20RH", reduced, reduced, true},
                                          {"CPE3", full, full},
                                          {"CPE4", full, bbar},
                                          {"CPE4I", incompatible, enhanced},
                                          {"CPE4R", enhanced, enhanced, true},
                                          {"CPE4H", enhanced, enhanced, true},
                                          {"CPE4RH", enhanced, enhanced, true},
                                          {"CPE6", full, full},
                                          {"CPE6H", full, full, true},
                                          {"CPE6M", full, full, true},
                                          {"CPE8", full, full},
                                          {"CPE8R", reduced, reduced},
                                          {"CPE8H", reduced, reduced, true},
                                          {"CPE8RH", reduced, reduced, true},
                                          {"CPS3", reduced, full},
                                          {"CPS4", full, full},
                                          {"CPS4I", incompatible, incompatible},
                                          {"CPS4R", incompatible, incompatible, true},
                                          {"CPS6", full, full},
                                          {"CPS6M", full, full, true},
                                          {"CPS8", full, full},
                                          {"CPS8R", reduced, reduced},
                                          {"DC3D4", full, full},
                                          {"DC3D6", reduced, reduced},
                                          {"DC3D8", full, full},
                                          {"DC3D10", full, full},
                                          {"DC3D15", full, full},
                                          {"DC3D20", full, full},
                                          {"DC2D3", full, full},
                                          {"DC2D4", full, full},
                                          {"DC2D6", full, full},
                                          {"DC2D8", full, full}};
  for (const ElementType& known : types) {
    if (known.name == type) return &known;
  }
  return nullptr;
}

/// Springs, connectors and the like. They exist only to pass force between nodes, so no mesher marks a group with them.
inline bool is_link(std::string_view type) {
  for (const std::string_view stem : {"SPRING", "CONN", "GAP", "JOINT", "DCOUP", "ITS"}) {
    if (type.starts_with(stem)) return true;
  }
  return false;
}

/// The nodes of a surface element, which carries loads and has no stiffness; 0 for any other type.
inline std::size_t skin_nodes(std::string_view type) {
  for (const std::string_view skin : {"SFM3D3", "SFM3D4", "SFM3D4R", "SFM3D6", "SFM3D8", "SFM3D8R"}) {
    if (type == skin) return skin[5] - '0';
  }
  return 0;
}

/// Trusses and beams, as which meshers write their curves. One of three nodes must not be taken for a triangle.
inline bool is_line(std::string_view type) {
  for (const std::string_view stem : {"T2D", "T3D", "B2", "B3", "PIPE", "RB"}) {
    if (type.starts_with(stem)) return true;
  }
  return false;
}

/// Whether it fills a volume, so that leaving it out would leave a hole.
inline bool is_solid(std::string_view type) {
  for (const std::string_view stem : {"SC6", "SC8", "CSS8", "COH3D", "GK3D", "CIN3D", "CCL", "F3D", "Q3D"}) {
    if (type.starts_with(stem)) return true;
  }
  return type.find("C3D") != std::string_view::npos;
}

}  // namespace fempinn::detail
