#include <fempinn/mesh/cells/definitions.hpp>

namespace fempinn::detail::cells {

CellDefinition tet4() {
  return {.name = "4-node tetrahedron",
          .vertices = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}},
          .facets = {{0, 1, 2}, {0, 3, 1}, {1, 3, 2}, {2, 3, 0}},
          .monomials = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}},
          .rule = {{{0.25, 0.25, 0.25}, 1.0 / 6}},
          .abaqus_name = "C3D4",
          .meshio_name = "tetra",
          .gmsh = {4},
          .vtk = {10}};
}

}  // namespace fempinn::detail::cells
