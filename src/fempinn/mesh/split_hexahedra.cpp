#include <fempinn/mesh/split_hexahedra.hpp>

#include <algorithm>

namespace fempinn::detail {

Mesh split_hexahedra(const Mesh& block, std::span<const int> vertices) {
  using Pieces = std::vector<std::vector<int>>;
  const Pieces tetrahedra{{0, 1, 2, 6}, {0, 2, 3, 6}, {0, 3, 7, 6}, {0, 7, 4, 6}, {0, 4, 5, 6}, {0, 5, 1, 6}};
  const Pieces wedges{{0, 1, 2, 4, 5, 6}, {0, 2, 3, 4, 6, 7}}, whole{{0, 1, 2, 3, 4, 5, 6, 7}};
  Mesh mesh{.nodes = block.nodes, .width = std::ranges::max(vertices)};
  for (Index element = 0; element < block.element_count(); ++element) {
    const int count = vertices[element % vertices.size()];
    for (const std::vector<int>& piece : count == 4 ? tetrahedra : count == 6 ? wedges : whole) {
      for (const int corner : piece) mesh.elements.push_back(block.nodes_of(element)[corner]);
      mesh.elements.insert(mesh.elements.end(), mesh.width - count, Mesh::no_node);
    }
  }
  return mesh;
}

}  // namespace fempinn::detail
