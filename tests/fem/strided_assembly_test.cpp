#include <support/instruction_sets.hpp>

#include <fempinn/cpu/strided_assembly.hpp>
#include <fempinn/fem/elasticity.hpp>
#include <fempinn/mesh/quadratic_mesh.hpp>
#include <fempinn/mesh/split_hexahedra.hpp>

#include "meshes.hpp"

namespace fempinn::test {
namespace {

/// On arrays [samples, nodes, components], as the tape has them. The result starts as NaN.
template <class T>
Values assembled_in_parts(const Mesh& mesh, int order, bool transposed, const Values& field, int parts) {
  const Index nodes = mesh.node_count(), from = transposed ? 3 : 6, to = 9 - from;
  const Index samples = std::ssize(field) / (nodes * from);
  const detail::NodeTiles tiles(mesh);
  const auto couplings = detail::nodal_couplings<T>(mesh, tiles, order, transposed);
  const std::vector<T> input(field.begin(), field.end());
  std::vector<T> output(samples * nodes * to, NAN);
  const detail::cpu::StridedAssembly<T> call{
      tiles, couplings, transposed, samples, {input.data(), nodes * from, 1, from}, {output.data(), nodes * to, 1, to}};
  for (int part = 0; part < parts; ++part) assemble_part(call, part, parts);
  return {output.begin(), output.end()};
}

}  // namespace

TEST_CASE("assembly on outside arrays is that of the tape, and so is its transpose") {
  const int order = GENERATE(1, 2);
  Random random(order);
  Mesh mesh = scrambled(jittered(unit_cubes(16, 12, 11), random), random);  // Two tiles.
  mesh.nodes.insert(mesh.nodes.end(), {5, 5, 5});                           // No element has this node.
  const Index nodes = mesh.node_count(), samples = 5;
  const std::array fields{random_values(samples * nodes * 6, random), random_values(samples * nodes * 3, random)};

  Evaluation evaluation;
  const Body body(evaluation.engine, mesh, {ElementKind::full, order});
  const auto expected = evaluation.run([&](Tape&) {
    return std::vector{internal_force(body, evaluation.input({samples, nodes, 6}, fields[0])),
                       strain_moments(body, evaluation.input({samples, nodes, 3}, fields[1]))};
  });
  for_each_instruction_set([&](const auto&) {
    for (const bool transposed : {false, true}) {
      const Values& field = fields[transposed];
      CHECK(largest_gap(assembled_in_parts<double>(mesh, order, transposed, field, 2), expected[transposed]) < 1e-14);
      const Values single = assembled_in_parts<float>(mesh, order, transposed, field, 1);
      CHECK(largest_gap(single, expected[transposed]) < 1e-6);
      CHECK(largest_gap(single, assembled_in_parts<float>(mesh, order, transposed, field, 3)) == 0);
    }
  });
}

TEST_CASE("assembly on outside arrays is that of the tape on every cell") {
  const auto cuts = GENERATE(std::vector{4}, std::vector{6}, std::vector{8}, std::vector{4, 6, 8});
  Random random(3);
  Mesh mesh = detail::split_hexahedra(jittered(unit_cubes(3, 2, 2), random), cuts);
  if (GENERATE(false, true)) {
    mesh = detail::quadratic_mesh(mesh);
    const Values bends = random_values(std::ssize(mesh.nodes), random);
    for (std::size_t k = 0; k < bends.size(); ++k) mesh.nodes[k] += 0.01 * bends[k];
  }
  const Index nodes = mesh.node_count();
  const Values stress = random_values(nodes * 6, random), displacement = random_values(nodes * 3, random);

  Evaluation evaluation;
  const Body body(evaluation.engine, mesh, {});
  const auto expected = evaluation.run([&](Tape&) {
    return std::vector{internal_force(body, evaluation.input({1, nodes, 6}, stress)),
                       strain_moments(body, evaluation.input({1, nodes, 3}, displacement))};
  });
  CHECK(largest_gap(assembled_in_parts<double>(mesh, 2, false, stress, 2), expected[0]) < 1e-14);
  CHECK(largest_gap(assembled_in_parts<double>(mesh, 2, true, displacement, 2), expected[1]) < 1e-14);
}

}  // namespace fempinn::test
