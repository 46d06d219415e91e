// Finds the conductivity of a layered cell, with a law of its own, on quadratic tetrahedra with periodic faces.
//
//     periodic_heat [--cells 4] [--device auto]
//
// It prints the conductivity along each axis beside the closed form, and fails if the two differ.
#include <cmath>
#include <cstdio>
#include <numeric>

#include <fempinn/fempinn.hpp>

#include "command_line.hpp"

namespace {

using namespace fempinn;

/// A ply of fibres that run along z.
struct Ply {
  static constexpr const char* name = "ply";
  static constexpr Kinematics kinematics = Kinematics::scalar;
  static constexpr std::array fields{"across", "along"};

  std::array<Symbol, 3> flux(const LawPoint& at) const {
    return {-at.fields[0] * at.gradient[0], -at.fields[0] * at.gradient[1], -at.fields[1] * at.gradient[2]};
  }
};

/// A unit cube with six linear tetrahedra in each cell.
Mesh cube_of_tetrahedra(Index cells) {
  const Mesh block = block_mesh({cells, cells, cells}, {1, 1, 1});
  Mesh mesh{.nodes = block.nodes, .width = 4};
  for (Index cell = 0; cell < block.element_count(); ++cell) {
    const std::array ring{1, 2, 3, 7, 4, 5, 1};
    for (int k = 0; k < 6; ++k) {
      for (const int corner : {0, ring[k], ring[k + 1], 6}) mesh.elements.push_back(block.nodes_of(cell)[corner]);
    }
  }
  return mesh;
}

/// Two plies, side by side along x, under a mean gradient of one along an axis.
Case layered_cell(Index cells, int axis) {
  Case cell{.name = "the cell", .mesh = cube_of_tetrahedra(2 * cells)};
  cell.laws.list = {Ply{}};
  for (Index element = 0; element < cell.mesh.element_count(); ++element) {
    const bool is_first = cell.mesh.nodes[3 * Index{cell.mesh.nodes_of(element)[0]}] < 0.5 - 1e-9;
    cell.laws.fields.insert(cell.laws.fields.end(), {is_first ? 1.0 : 4.0, is_first ? 10.0 : 30.0});
  }
  for (int across = 0; across < 3; ++across) {
    cell.constraints.push_back(periodic_faces(cell.mesh, across, {across == axis ? 1.0 : 0.0}));
  }
  return cell;
}

int find_conductivities(int argc, char** argv) {
  const example::CommandLine line(argc, argv, {{"--cells", "4"}});
  constexpr std::array exact{1.6, 2.5, 20.0};  // The harmonic mean across the layers, and the plain one along them.
  int failures = 0;
  for (int axis = 0; axis < 3; ++axis) {
    Case cell = layered_cell(line.count("--cells"), axis);
    cell.settings = line.settings;
    cell.settings.element = ElementKind::enhanced;  // It raises the tetrahedra to quadratic ones.
    cell.settings.fields = {"element_energy"};
    Results results;
    solve(cell, results);
    const std::vector<double>& energies = results.samples[0].element_energy;
    const double found = 2 * std::accumulate(energies.begin(), energies.end(), 0.0);
    std::printf("along %c: %.9f, and in closed form %.9f\n", "xyz"[axis], found, exact[axis]);
    if (!(std::abs(found / exact[axis] - 1) < 1e-8)) ++failures;
  }
  return failures == 0 ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) { return example::guarded(find_conductivities, argc, argv); }
