#pragma once

#include <fempinn/mesh/mesh.hpp>

namespace fempinn::detail {

constexpr bool has_incompatible_modes(ElementKind kind) {
  return kind >= ElementKind::incompatible && kind != ElementKind::reduced;
}
constexpr bool projects_dilatation(ElementKind kind) {
  return kind == ElementKind::bbar || kind == ElementKind::enhanced;
}

/// The kind that an element has under a rule. An eight-node hexahedron takes `enhanced` in the place of `reduced`, and
/// any other cell is `full` or `reduced`.
ElementKind element_kind_of(const Mesh& mesh, const ElementRule& rule, Index element);

}  // namespace fempinn::detail
