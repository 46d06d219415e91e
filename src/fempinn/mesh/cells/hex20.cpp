#include <fempinn/mesh/cells/definitions.hpp>

namespace fempinn::detail::cells {

CellDefinition hex20() {
  CellDefinition cell = hex8();
  cell.name = "20-node hexahedron";
  cell.edges = {{0, 1}, {1, 2}, {2, 3}, {3, 0}, {4, 5}, {5, 6}, {6, 7}, {7, 4}, {0, 4}, {1, 5}, {2, 6}, {3, 7}};
  Rule face_centres;
  for (int axis = 0; axis < 3; ++axis) {
    for (int others = 0; others < 4; ++others) {
      std::array<int, 3>& monomial = cell.monomials.emplace_back();
      monomial[axis] = 2;
      monomial[(axis + 1) % 3] = others % 2;
      monomial[(axis + 2) % 3] = others / 2;
    }
    for (const double side : {-1, 1}) face_centres.emplace_back(RulePoint{{}, 4.0 / 3}).at[axis] = side;
  }
  cell.rule = gauss_cube(3);
  cell.reduced_rule = with_hourglass_guard(gauss_cube(2), face_centres);
  cell.abaqus_name = "C3D20";
  cell.meshio_name = "hexahedron20";
  cell.gmsh = {17, {0, 1, 2, 3, 4, 5, 6, 7, 8, 11, 13, 9, 16, 18, 19, 17, 10, 12, 14, 15}};
  cell.vtk = {25};
  return cell;
}

}  // namespace fempinn::detail::cells
