#include <fempinn/fem/hex8/block_summaries.hpp>

#include <algorithm>

#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {

std::vector<BlockSummary> block_summaries(const Mesh& mesh, std::span<const double> poisson) {
  std::vector<std::int32_t> last_element(mesh.node_count());
  for (Index k = 0; k < std::ssize(mesh.elements); ++k) last_element[mesh.elements[k]] = static_cast<int>(k / 8);
  const double extent = bounds(mesh).extent();

  std::vector<BlockSummary> blocks(divide_up<Index>(mesh.element_count(), element_block));
  std::array<Octet<Point>, element_block> shapes{}, original_shapes{};
  std::int32_t first = 0, original = 0;
  for (BlockSummary& block : blocks) {
    bool is_affine = true, is_copy = first > 0;
    for (Index k = 0; k < element_block && first + k < mesh.element_count(); ++k) {
      for (const std::int32_t node : std::span(&mesh.elements[8 * (first + k)], 8)) {
        block.reach = std::max(block.reach, last_element[node]);
        block.highest_node = std::max(block.highest_node, node);
      }
      if (!is_affine) continue;
      shapes[k] = element_shape(mesh, first + k);
      is_affine = is_parallelepiped(shapes[k], extent);
      is_copy = is_copy && is_same_shape(shapes[k], original_shapes[k], extent) &&
                (poisson.size() <= 1 || poisson[first + k] == poisson[original + k]);
    }
    if (is_affine && !is_copy) {
      original = first;
      original_shapes = shapes;
    }
    block.affine = is_affine ? 1 : 0;
    block.original = is_affine ? original : first;
    first += element_block;
  }
  return blocks;
}

}  // namespace fempinn::detail
