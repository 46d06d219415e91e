#include <fempinn/mesh/cells/definitions.hpp>

namespace fempinn::detail::cells {

CellDefinition wedge6() {
  const Rule rule = product(triangle_rule(3), gauss_line(2, 2));
  return {.name = "6-node wedge",
          .vertices = {{0, 0, -1}, {1, 0, -1}, {0, 1, -1}, {0, 0, 1}, {1, 0, 1}, {0, 1, 1}},
          .facets = {{0, 1, 2}, {3, 5, 4}, {0, 3, 4, 1}, {1, 4, 5, 2}, {2, 5, 3, 0}},
          .monomials = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {1, 0, 1}, {0, 1, 1}},
          .rule = rule,
          .reduced_rule = with_hourglass_guard(product(triangle_rule(1), gauss_line(2, 2)), rule),
          .abaqus_name = "C3D6",
          .meshio_name = "wedge",
          .gmsh = {6},
          .vtk = {13, {0, 2, 1, 3, 5, 4}}};
}

}  // namespace fempinn::detail::cells
