#include <fmt/core.h>

#include <fempinn/check/table.hpp>
#include <fempinn/core/random.hpp>
#include <fempinn/fem/elasticity.hpp>
#include <fempinn/mesh/faces.hpp>
#include <fempinn/mesh/quadratic_mesh.hpp>
#include <fempinn/mesh/split_hexahedra.hpp>
#include <fempinn/physics/large_deformation/solid.hpp>
#include <fempinn/physics/laws/neo_hookean.hpp>

namespace fempinn::detail {
namespace {

/// The mesh has a node that no element uses. Its 36 elements fill one block of a table and part of the next.
std::shared_ptr<const Mesh> element_row_mesh(bool distorted) {
  auto mesh = std::make_shared<Mesh>(block_mesh({4, 3, 3}, {4, 3, 2}));
  mesh->nodes.insert(mesh->nodes.end(), {9, 9, 9});
  Random random(1);
  for (std::size_t k = 0; k < mesh->nodes.size(); ++k) {
    // A shear leaves parallelepipeds.
    mesh->nodes[k] += distorted ? random.uniform(-0.15, 0.15) : 0.25 * mesh->nodes[k - k % 3 + (k + 1) % 3];
  }
  for (Index element = 0; element < mesh->element_count(); ++element) {
    mesh->element_kinds.push_back(static_cast<ElementKind>(element % 4));
  }
  return mesh;
}

using BodyExpression = Tensor (*)(const Body&, std::span<const Tensor>);

/// Anisotropic solids and conduction with films, on linear cells and on quadratic ones.
void add_law_rows(std::vector<Row>& rows) {
  Random random(3);
  for (const bool is_quadratic : {false, true}) {
    auto mesh = std::make_shared<Mesh>(split_hexahedra(block_mesh({2, 2, 2}, {2, 3, 2}), std::vector{4, 6, 8}));
    if (is_quadratic) *mesh = quadratic_mesh(*mesh);
    for (double& coordinate : mesh->nodes) coordinate += random.uniform(-0.02, 0.02);
    const Index n = mesh->node_count(), e = mesh->element_count();
    std::vector<double> tensors(tensor_entries * e), film(element_sides * e);
    for (double& entry : tensors) entry = random.uniform(-0.1, 0.1);
    for (Index element = 0; element < e; ++element) {
      for (int k = 0; k < 6; ++k) tensors[tensor_entries * element + tensor_place(k, k)] += 1;
      film[element_sides * element + element % 4] = random.uniform(0.5, 2);
    }
    for (const Unknown unknown : {Unknown::displacement, Unknown::scalar}) {
      const bool is_scalar = unknown == Unknown::scalar;
      const auto add = [&](const char* name, BodyExpression expression) {
        const auto build = [=](Engine& engine, DType) {
          const std::array poisson{0.0};
          const BodyLaw law{unknown, poisson, tensors, is_scalar ? film : std::span<const double>()};
          return [body = Body::with_law(engine, *mesh, law, {ElementKind::incompatible}), mesh, expression](auto x) {
            return expression(body, x);
          };
        };
        rows.push_back({fmt::format("{} of {} on {} cells", name, is_scalar ? "conduction" : "an anisotropic solid",
                                    is_quadratic ? "quadratic" : "linear"),
                        {{{2, n, 3}}, {{2, e}, 0.5, 2}},
                        build});
      };
      add("stiffness_product", [](const Body& body, auto x) { return stiffness_product(body, x[0], x[1]); });
      add("element_stress", [](const Body& body, auto x) { return element_stress(body, x[0], x[1]); });
      add("corner_stress", [](const Body& body, auto x) { return corner_stress(body, x[0], x[1]); });
    }
  }
}

}  // namespace

std::vector<Row> element_rows() {
  auto mesh = element_row_mesh(true);
  const Index nodes = mesh->node_count(), elements = mesh->element_count();
  const RowInput u{{2, nodes, 3}}, nodal{{2, nodes, 6}}, constant{{2, elements, 6}};
  const RowInput weight{{2, elements}, 0.5, 2}, shared_weight{{1, elements}, 0.5, 2};
  std::vector<double> poisson(elements);
  Random random(2);
  for (double& ratio : poisson) ratio = random.uniform(0.1, 0.45);

  std::vector<Row> rows;
  const auto add = [&](const std::string& name, ElementRule rule, bool has_material, std::vector<RowInput> inputs,
                       BodyExpression expression) {
    const char* kind =
        std::array{"full", "bbar", "incompatible", "enhanced", "reduced", "listed"}[static_cast<int>(rule.kind)];
    const auto build = [=, ratios = has_material ? poisson : std::vector<double>{}](Engine& engine, DType) {
      return [body = Body(engine, *mesh, rule, ratios), expression](auto x) { return expression(body, x); };
    };
    rows.push_back({fmt::format("{}, {}, order {}", name, kind, rule.gauss_order), std::move(inputs), build});
  };

  for (const int order : {1, 2, 3}) {
    add("internal_force without a material", {ElementKind::full, order}, false, {nodal},
        [](const Body& body, auto x) { return internal_force(body, x[0]); });
  }
  for (const ElementRule rule : {ElementRule{ElementKind::full, 2}, ElementRule{ElementKind::bbar, 2},
                                 ElementRule{ElementKind::incompatible, 2}, ElementRule{ElementKind::enhanced, 2},
                                 ElementRule{ElementKind::enhanced, 3}, ElementRule{ElementKind::listed, 2}}) {
    add("internal_force", rule, true, {nodal, weight},
        [](const Body& body, auto x) { return internal_force(body, x[0], x[1]); });
    add("stiffness_product", rule, true, {u, weight},
        [](const Body& body, auto x) { return stiffness_product(body, x[0], x[1]); });
    add("recovered_stress", rule, true, {u, shared_weight},
        [](const Body& body, auto x) { return recovered_stress(body, x[0], x[1]); });
  }
  add("strain_moments", {}, false, {u, shared_weight},
      [](const Body& body, auto x) { return strain_moments(body, x[0], x[1]); });
  add("element_energy", {}, true, {u, u}, [](const Body& body, auto x) { return element_energy(body, x[0], x[1]); });
  add("element_strain", {ElementKind::full, 1}, false, {u},
      [](const Body& body, auto x) { return element_strain(body, x[0]); });
  add("element_stress", {ElementKind::incompatible, 2}, true, {u, weight},
      [](const Body& body, auto x) { return element_stress(body, x[0], x[1]); });
  add("corner_stress", {ElementKind::incompatible, 2}, true, {u, weight},
      [](const Body& body, auto x) { return corner_stress(body, x[0], x[1]); });
  add("element_stress_force", {ElementKind::bbar, 3}, true, {constant, shared_weight},
      [](const Body& body, auto x) { return element_stress_force(body, x[0], x[1]); });
  add("point_gradient", {ElementKind::full, 3}, false, {u},
      [](const Body& body, auto x) { return point_gradient(body, x[0]); });
  add("point_stress_force", {}, true, {{{2, 3, 3, 8, elements}}, weight},
      [](const Body& body, auto x) { return point_stress_force(body, x[0], x[1]); });
  for (const auto& [name, kind] : {std::pair{"neo-Hookean internal force", ElementKind::full},
                                   std::pair{"neo-Hookean internal force, enhanced", ElementKind::enhanced}}) {
    const auto hyperelastic_force = [=, rule = ElementRule{kind}](Engine& engine, DType) {
      return [solid = Solid(Body(engine, *mesh, rule, poisson), NeoHookean{}), mesh](auto x) {
        return solid.internal_force(solid.deformation(x[0], point_gradient(solid.body(), x[0])), x[1]);
      };
    };
    rows.push_back({name, {{u.shape, -0.1, 0.1}, weight}, hyperelastic_force});
  }

  mesh = element_row_mesh(false);
  for (const ElementKind kind :
       {ElementKind::full, ElementKind::bbar, ElementKind::incompatible, ElementKind::enhanced}) {
    add("stiffness_product on parallelepipeds", {kind, 2}, true, {u, weight},
        [](const Body& body, auto x) { return stiffness_product(body, x[0], x[1]); });
  }
  for (const int order : {2, 3}) {
    add("internal_force on parallelepipeds", {ElementKind::full, order}, false, {nodal, shared_weight},
        [](const Body& body, auto x) { return internal_force(body, x[0], x[1]); });
  }

  // Every other cell, in a mesh that has them all, and one by itself.
  for (const int variant : {0, 1, 2}) {
    Mesh cells =
        split_hexahedra(block_mesh({2, 2, 2}, {2, 3, 2}), variant == 2 ? std::vector{4} : std::vector{4, 6, 8});
    if (variant > 0) cells = quadratic_mesh(cells);
    for (double& coordinate : cells.nodes) coordinate += random.uniform(-0.02, 0.02);
    poisson.resize(cells.element_count());
    for (double& ratio : poisson) ratio = random.uniform(0.1, 0.45);
    mesh = std::make_shared<Mesh>(std::move(cells));
    const Index n = mesh->node_count(), e = mesh->element_count();
    const RowInput v{{2, n, 3}}, by_element{{2, e}, 0.5, 2};
    const ElementRule rule{variant == 1 ? ElementKind::reduced : ElementKind::enhanced};
    const auto named = [&](const char* name) {
      return fmt::format("{} on {}", name,
                         std::array{"linear cells", "quadratic cells", "10-node tetrahedra"}[variant]);
    };
    add(named("stiffness_product"), rule, true, {v, by_element},
        [](const Body& body, auto x) { return stiffness_product(body, x[0], x[1]); });
    add(named("internal_force"), {}, false, {{{2, n, 6}}, by_element},
        [](const Body& body, auto x) { return internal_force(body, x[0], x[1]); });
    if (variant == 2) continue;
    add(named("element_stress"), rule, true, {v, by_element},
        [](const Body& body, auto x) { return element_stress(body, x[0], x[1]); });
    add(named("corner_stress"), rule, true, {v}, [](const Body& body, auto x) { return corner_stress(body, x[0]); });
    add(named("point_gradient"), rule, true, {v}, [](const Body& body, auto x) { return point_gradient(body, x[0]); });
  }
  add_law_rows(rows);
  rows.push_back({"von_mises", {{{2, 5, 6}}}, plain([](auto x) { return von_mises(x[0]); })});
  return rows;
}

}  // namespace fempinn::detail
