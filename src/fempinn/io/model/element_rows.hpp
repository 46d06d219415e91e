#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include <fempinn/mesh/mesh.hpp>

namespace fempinn::detail {

/// Adds an element of any cell. The table stays as wide as the largest cell in it.
inline void append_element(Mesh& mesh, std::span<const std::int32_t> nodes) {
  const auto count = static_cast<int>(nodes.size());
  if (mesh.elements.empty()) mesh.width = count;
  if (count > mesh.width) {
    std::vector<std::int32_t> wider(mesh.element_count() * count, Mesh::no_node);
    for (Index element = 0; element < mesh.element_count(); ++element) {
      std::ranges::copy(mesh.nodes_of(element), wider.begin() + element * count);
    }
    mesh.elements = std::move(wider);
    mesh.width = count;
  }
  mesh.elements.insert(mesh.elements.end(), nodes.begin(), nodes.end());
  mesh.elements.resize(mesh.elements.size() + mesh.width - count, Mesh::no_node);
}

/// Keeps only the first of the elements that have the same row, in a mesh with element ids. Returns what each element
/// has become.
std::vector<std::int32_t> merge_repeated_elements(Mesh& mesh);

}  // namespace fempinn::detail
