#include <fempinn/mesh/cells/definitions.hpp>

namespace fempinn::detail::cells {

CellDefinition wedge15() {
  CellDefinition cell = wedge6();
  cell.name = "15-node wedge";
  cell.edges = {{0, 1}, {1, 2}, {2, 0}, {3, 4}, {4, 5}, {5, 3}, {0, 3}, {1, 4}, {2, 5}};
  cell.monomials.insert(
      cell.monomials.end(),
      {{2, 0, 0}, {1, 1, 0}, {0, 2, 0}, {2, 0, 1}, {1, 1, 1}, {0, 2, 1}, {0, 0, 2}, {1, 0, 2}, {0, 1, 2}});
  cell.rule = product(triangle_rule(3), gauss_line(3, 2));
  cell.reduced_rule = {};
  cell.abaqus_name = "C3D15";
  cell.meshio_name = "wedge15";
  cell.gmsh = {18, {0, 1, 2, 3, 4, 5, 6, 9, 7, 12, 14, 13, 8, 10, 11}};
  cell.vtk = {26};
  return cell;
}

}  // namespace fempinn::detail::cells
