#include <fempinn/io/vtu/wedge_orientation.hpp>

#include <algorithm>
#include <map>

#include <fempinn/mesh/element_geometry.hpp>

namespace fempinn::detail {

void orient_wedges(Mesh& mesh) {
  // The elements that are sound, less those that are inside out.
  std::map<const Cell*, Index> wedge_balances;
  Index other_balance = 0;
  for (Index element = 0; element < mesh.element_count(); ++element) {
    const Cell& cell = cell_of(mesh, element);
    const bool is_disputed = !cell.linear().definition().vtk.places.empty();
    const bool is_inverted = ElementNodes(mesh, element).frame_at(cell.centre()).jacobian < 0;
    (is_disputed ? wedge_balances[&cell] : other_balance) += is_inverted ? -1 : 1;
  }
  std::erase_if(wedge_balances, [&](const auto& entry) { return (entry.second < 0) == (other_balance < 0); });

  for (Index element = 0; element < mesh.element_count(); ++element) {
    const Cell& cell = cell_of(mesh, element);
    if (!wedge_balances.contains(&cell)) continue;
    std::array<std::int32_t, most_cell_nodes> listed{};
    std::ranges::copy(mesh.nodes_of(element), listed.begin());
    for (int k = 0; k < cell.node_count(); ++k) mesh.elements[mesh.width * element + k] = listed[cell.mirror()[k]];
  }
}

}  // namespace fempinn::detail
