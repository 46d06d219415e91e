#include <fempinn/mesh/mirrored.hpp>

#include <fmt/core.h>

#include <algorithm>

#include <fempinn/core/limits.hpp>
#include <fempinn/core/wording.hpp>
#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {

std::vector<std::int32_t> mirrored_elements(const Mesh& mesh) {
  if (!Cell::with_nodes(mesh.width) || mesh.element_count() > limits::mesh_items) return {};
  const auto is_node = [count = mesh.node_count()](Index node) { return node >= 0 && node < count; };
  bool has_any = false;
  for (Index element = 0; element < mesh.element_count(); ++element) {
    const auto nodes = mesh.nodes_of(element);
    if (!Cell::with_nodes(nodes.size()) || !std::ranges::all_of(nodes, is_node)) return {};
    has_any = has_any || centre_jacobian(mesh, element) < 0;
  }
  if (!has_any) return {};
  std::vector<bool> is_mirrored(mesh.element_count());
  std::vector<std::int32_t> kept;
  for (std::int32_t element = 0; element < mesh.element_count(); ++element) {
    is_mirrored[element] = centre_jacobian(mesh, element) < 0;
    if (!is_mirrored[element]) kept.push_back(element);
  }

  // Whatever shares a node with an element that is kept as it is, is kept too.
  const Incidence at_node = incidence(mesh);
  std::vector<bool> is_reached(mesh.node_count());
  for (std::size_t i = 0; i < kept.size(); ++i) {
    for (const Index node : mesh.nodes_of(kept[i])) {
      if (is_reached[node]) continue;
      is_reached[node] = true;
      for (Index k = at_node.offsets[node]; k < at_node.offsets[node + 1]; ++k) {
        const std::int32_t neighbour = mesh.element_at(at_node.corners[k]);
        if (is_mirrored[neighbour]) kept.push_back(neighbour);
        is_mirrored[neighbour] = false;
      }
    }
  }
  std::vector<std::int32_t> elements;
  for (std::int32_t element = 0; element < mesh.element_count(); ++element) {
    if (is_mirrored[element]) elements.push_back(element);
  }
  return elements;
}

std::vector<std::int32_t> reorder_mirrored(Mesh& mesh, std::vector<std::string>& notes) {
  std::vector<std::int32_t> elements = mirrored_elements(mesh);
  if (elements.empty()) return elements;
  for (const Index element : elements) {
    const std::span<const int> mirror = cell_of(mesh, element).mirror();
    std::int32_t* row = &mesh.elements[mesh.width * element];
    for (int node = 0; node < std::ssize(mirror); ++node) {
      if (node < mirror[node]) std::swap(row[node], row[mirror[node]]);
    }
  }
  notes.push_back(std::ssize(elements) == mesh.element_count()
                      ? "the whole mesh is mirrored, so the corners of its elements were reordered"
                      : fmt::format("a part of the mesh is mirrored, so the corners of its {} were reordered",
                                    counted(std::ssize(elements), "element")));
  return elements;
}

}  // namespace fempinn::detail
