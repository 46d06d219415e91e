#include <cmath>

#include <fempinn/mesh/cells/definitions.hpp>

namespace fempinn::detail::cells {

CellDefinition tet10() {
  CellDefinition cell = tet4();
  cell.name = "10-node tetrahedron";
  cell.edges = {{0, 1}, {1, 2}, {2, 0}, {0, 3}, {1, 3}, {2, 3}};
  cell.monomials.insert(cell.monomials.end(), {{2, 0, 0}, {0, 2, 0}, {0, 0, 2}, {1, 1, 0}, {0, 1, 1}, {1, 0, 1}});
  const double a = (5 - std::sqrt(5.0)) / 20, b = 1 - 3 * a, weight = 1.0 / 24;
  cell.rule = {{{a, a, a}, weight}, {{b, a, a}, weight}, {{a, b, a}, weight}, {{a, a, b}, weight}};
  cell.abaqus_name = "C3D10";
  cell.meshio_name = "tetra10";
  cell.gmsh = {11, {0, 1, 2, 3, 4, 5, 6, 7, 9, 8}};
  cell.vtk = {24};
  return cell;
}

}  // namespace fempinn::detail::cells
