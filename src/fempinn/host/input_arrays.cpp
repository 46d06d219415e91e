#include <fempinn/core/limits.hpp>
#include <fempinn/host/arrays.hpp>
#include <fempinn/io/case_reading.hpp>
#include <fempinn/io/hdf5/stored_mesh.hpp>
#include <fempinn/io/vtu/wedge_orientation.hpp>
#include <fempinn/mesh/cells/cell.hpp>
#include <fempinn/mesh/mirrored.hpp>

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

void keep_prescribed_at_supports(Case& problem) {
  problem.prescribed = detail::at_fixed_only(problem.prescribed, problem.fixed, problem.notes);
}

Index most_selections() { return detail::limits::selections; }

}  // namespace fempinn::host
