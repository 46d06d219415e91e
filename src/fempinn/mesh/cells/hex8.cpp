#include <fempinn/mesh/cells/definitions.hpp>

namespace fempinn::detail::cells {

CellDefinition hex8() {
  return {
      .name = "8-node hexahedron",
      .vertices = {{-1, -1, -1}, {1, -1, -1}, {1, 1, -1}, {-1, 1, -1}, {-1, -1, 1}, {1, -1, 1}, {1, 1, 1}, {-1, 1, 1}},
      .facets = {{0, 1, 2, 3}, {4, 7, 6, 5}, {0, 4, 5, 1}, {1, 5, 6, 2}, {2, 6, 7, 3}, {3, 7, 4, 0}},
      .monomials = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {1, 1, 0}, {0, 0, 1}, {1, 0, 1}, {0, 1, 1}, {1, 1, 1}},
      .rule = gauss_cube(2),
      .abaqus_name = "C3D8",
      .meshio_name = "hexahedron",
      .gmsh = {5},
      .vtk = {12}};
}

}  // namespace fempinn::detail::cells
