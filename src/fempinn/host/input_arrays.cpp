#include <cmath>
#include <fempinn/case/prepared_case.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/limits.hpp>
#include <fempinn/host/arrays.hpp>
#include <fempinn/io/case_reading.hpp>
#include <fempinn/io/hdf5/stored_mesh.hpp>
#include <fempinn/io/vtu/wedge_orientation.hpp>
#include <fempinn/mesh/cells/cell.hpp>
#include <fempinn/mesh/mirrored.hpp>
#include <fempinn/mesh/slab.hpp>

namespace fempinn::host {

std::map<std::string, int> meshio_cells() {
  std::map<std::string, int> counts;
  for (const detail::Cell& cell : detail::Cell::all()) counts.emplace(cell.definition().meshio_name, cell.node_count());
  return counts;
}

void set_elements(Mesh& mesh, const ElementTable& table, std::vector<std::string>& notes) {
  std::vector<std::int64_t> ids = std::move(mesh.element_ids);
  mesh.element_ids.clear();
  detail::set_element_table(mesh, table.values, table.columns, table.index_base, "elements");
  if (!ids.empty()) mesh.element_ids = std::move(ids);
  if (table.is_from_meshio) detail::orient_wedges(mesh);
  detail::reorder_mirrored(mesh, notes);
  validate(mesh, "the mesh");
}

Mesh slab_of_table(Mesh plane, std::span<const double> table, Index columns, int index_base, double thickness) {
  plane.width = static_cast<int>(std::min<Index>(columns, detail::most_cell_nodes));
  plane.index_base = index_base;
  for (const double node : table) {
    const bool exists = node >= index_base && node < static_cast<double>(plane.node_count() + index_base);
    if (node != Mesh::no_node && (!exists || node != std::floor(node))) {
      detail::refuse("elements has the node {} in row {}, which the mesh lacks", node,
                     std::ssize(plane.elements) / columns);
    }
    plane.elements.push_back(static_cast<std::int32_t>(node) - (exists ? index_base : 0));
  }
  if (columns > 8) detail::refuse("a two-dimensional mesh needs rows of 3, 4, 6 or 8 nodes");
  Mesh slab = slab_mesh(plane, thickness);
  validate(slab, "the mesh");
  return slab;
}

void keep_prescribed_at_supports(Case& problem) {
  problem.prescribed = detail::at_fixed_only(problem.prescribed, problem.fixed, problem.notes);
}

bool has_thermal_strain(const Case& problem) { return detail::has_thermal_strain(problem); }
bool has_host_laws(const Case& problem) { return has_thermal_strain(problem) || detail::is_incremental(problem); }

Index most_selections() { return detail::limits::selections; }

}  // namespace fempinn::host
