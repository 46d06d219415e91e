#include <fempinn/parametric/sampled/domain.hpp>

#include <algorithm>
#include <map>
#include <numeric>

#include <fempinn/case/prepared_case.hpp>
#include <fempinn/core/sorted_set.hpp>
#include <fempinn/mesh/quadratic_mesh.hpp>
#include <fempinn/parametric/outputs.hpp>
#include <fempinn/parametric/reduced_model.hpp>
#include <fempinn/train/mapping/solved_case.hpp>

namespace fempinn::detail {

Domain::Domain(const Problem& own) : problem(own) {
  if (is_large() && !problem.has_one_shape()) {
    refuse_to_reduce(problem.base.name + ": the shape or Poisson's ratio depends on a parameter at large deformation");
  }
  Problem unshaped = problem;
  unshaped.shape.reset();
  const Case centre = case_within_ranges(unshaped, problem.centre());
  const SolvedCase solved(centre, Formulation::energy);
  if (!solved.map().pins.empty()) refuse_free_body(problem);
  mesh = solved.get().mesh;
  map = solved.map();
  rule = element_rule(solved.get());
  const ScaledCase scaled(solved.get());
  units = scaled.units();
  units.breadth = 1;
  laws = centre.laws.list;
  has_host_laws = is_incremental(centre) || has_thermal_strain(centre);
  initial_temperature = solved.get().initial_temperature;
  units.displacement = units.length;
  fixed = solved.get().fixed;
  materials = materials_of(problem, mesh, map);
  unknowns = std::ranges::count(scaled.elimination()->free(), 1);
  const Outputs outputs(problem);
  displacement_dofs = outputs.dofs_for(variable::displacement);
  reaction_dofs = outputs.dofs_for(variable::reaction);
  sides = material_sides(problem, mesh, map, outputs.nodes_for(variable::stress, variable::reaction));
  if (!reaction_dofs.empty() && (!centre.constraints.empty() || centre.settings.touching == Touching::tie)) {
    refuse_to_reduce(problem.base.name + " is not affine, and has both constraints and an output of reactions");
  }
  share_reactions(centre.fixed);
}

/// As in the solver's results, the force of joined nodes goes to one that the user holds, and that of a raised edge to
/// its two ends.
void Domain::share_reactions(const std::vector<std::uint8_t>& users_fixed) {
  std::map<Index, Index> holders, reactions;
  for (Index dof = 0; dof < std::ssize(users_fixed); ++dof) {
    if (users_fixed[dof] != 0 && (dof == solved_dof(dof) || !holders.contains(solved_dof(dof))))
      holders[solved_dof(dof)] = dof;
  }
  for (Index k = 0; k < std::ssize(reaction_dofs); ++k) {
    const Index dof = reaction_dofs[k];
    if (users_fixed[dof] != 0 && holders[solved_dof(dof)] == dof) reactions[solved_dof(dof)] = k;
  }
  for (const auto& [dof, reaction] : reactions) reaction_shares.push_back({reaction, dof, 1});
  if (!map.is_raised) return;
  const EdgeNodes edges(mesh, problem.base.mesh.node_count());
  for (Index dof = 3 * edges.first(); dof < 3 * edges.end(); ++dof) {
    for (const Index end : edges.ends_of(dof / 3)) {
      const auto found = reactions.find(3 * end + dof % 3);
      if (fixed[dof] != 0 && found != reactions.end()) reaction_shares.push_back({found->second, dof, 0.5});
    }
  }
}

Selection Domain::solved_selection(const Selection& users) const {
  const auto solved = [&](std::int32_t element) {
    return map.elements.empty() ? element : place_in(map.elements, element);
  };
  Selection own;
  for (const Index node : users.nodes) own.nodes.push_back(static_cast<std::int32_t>(map.node_for(node)));
  for (const Face face : users.faces) {
    if (map.solves(face / element_sides))
      own.faces.push_back(element_sides * solved(face / element_sides) + face % element_sides);
  }
  for (const std::int32_t element : users.elements) {
    if (map.solves(element)) own.elements.push_back(solved(element));
  }
  return own;
}

std::vector<std::int32_t> Domain::all_elements() const {
  std::vector<std::int32_t> elements(mesh.element_count());
  std::iota(elements.begin(), elements.end(), 0);
  return elements;
}

}  // namespace fempinn::detail
