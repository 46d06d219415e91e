// Blocks that are cut into other cells than the eight-node hexahedron, and cases on them.
#pragma once

#include <algorithm>
#include <vector>

#include <fempinn/case/random_field.hpp>
#include <fempinn/fempinn.hpp>
#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/quadratic_mesh.hpp>
#include <fempinn/mesh/split_hexahedra.hpp>
#include <fempinn/mesh/whole_mesh.hpp>
#include <fempinn/physics/laws/neo_hookean.hpp>

namespace fempinn::test {

struct Cut {
  const char* name;
  std::vector<int> vertices;  ///< Of the cells in each column along z, in turn.
  bool is_quadratic;
  std::optional<ElementKind> kind = {};

  Mesh of_block(const std::array<Index, 3>& cells, const std::array<double, 3>& size) const {
    std::vector<int> by_hexahedron;
    for (const int count : vertices) by_hexahedron.insert(by_hexahedron.end(), cells[2], count);
    const Mesh mesh = detail::split_hexahedra(block_mesh(cells, size), by_hexahedron);
    return is_quadratic ? detail::quadratic_mesh(mesh) : mesh;
  }
};

inline const Cut tet10_cut{"tet10", {4}, true}, hex20_cut{"hex20", {8}, true};
inline const Cut mixed_linear_cut{"wedge6 and hex8", {6, 8}, false, ElementKind::enhanced};
inline const Cut mixed_quadratic_cut{"wedge15 and hex20", {6, 8}, true};
inline const std::vector<Cut> all_cuts{{"tet4", {4}, false, ElementKind::full},
                                       tet10_cut,
                                       {"wedge6, reduced", {6}, false, ElementKind::reduced},
                                       hex20_cut,
                                       {"hex20, reduced", {8}, true, ElementKind::reduced},
                                       mixed_linear_cut,
                                       mixed_quadratic_cut};

/// A body of one material, with neither supports nor loads.
inline Case cut_body(const Cut& cut, const std::array<Index, 3>& cells, const std::array<double, 3>& size, double young,
                     double poisson) {
  Case body{.mesh = cut.of_block(cells, size)};
  body.young = SampleField(std::vector<double>(body.mesh.element_count(), young));
  body.poisson.assign(body.mesh.element_count(), poisson);
  body.fixed.resize(body.mesh.nodes.size());
  body.settings.device = Device::cpu;
  body.settings.threads = 1;
  body.settings.element = cut.kind;
  return body;
}

/// Cantilevers of 3 x 1 x 1 whose moduli and body forces differ at random. A `load` of 0.01 bends them far.
inline Case cut_cantilevers(const Cut& cut, const std::array<Index, 3>& cells, Index samples, double load) {
  constexpr double length = 3;
  Case beam = cut_body(cut, cells, {length, 1, 1}, 1, 0.3);
  const Mesh& mesh = beam.mesh;
  const std::vector<double> centres = detail::centroids(mesh), volumes = detail::nodal_volumes(mesh);
  std::vector<double> young(samples * mesh.element_count(), 1), forces;
  Random random(1);
  for (Index sample = 0; sample < samples; ++sample) {
    detail::vary_stiffness(random, centres, length, 10,
                           std::span(young).subspan(sample * mesh.element_count(), mesh.element_count()));
    const std::array direction{random.normal(), random.normal(), random.normal()};
    for (std::size_t k = 0; k < mesh.nodes.size(); ++k) forces.push_back(load * volumes[k / 3] * direction[k % 3]);
  }
  for (std::size_t k = 0; k < mesh.nodes.size(); ++k) beam.fixed[k] = mesh.nodes[k - k % 3] == 0 ? 1 : 0;
  beam.young = SampleField(young, samples);
  beam.forces = SampleField(forces, samples);
  beam.settings.channels = 8;
  beam.settings.held_out = samples / 6;
  return beam;
}

}  // namespace fempinn::test
