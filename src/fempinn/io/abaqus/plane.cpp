#include <fempinn/io/abaqus/plane.hpp>

#include <fempinn/mesh/slab.hpp>
#include <fempinn/mesh/topology.hpp>

namespace fempinn::detail {
namespace {

// CalculiX solves plane stress as one layer of solids, which is symmetric about its middle plane. That is stiffer than
// true plane stress wherever the change of thickness varies from place to place. Here the layer stands on the deck's
// nodes, so its top moves twice as far as CalculiX's does, and the shears across it have to be halved.

Law with_halved_shears(const Law& law) {
  return {law.declaration(), [&](LawPoint& at) {
            for (const int k : {4, 5}) at.strain[k] = at.strain[k] / 2;
            std::vector<Symbol> stress = law(at);
            for (const int k : {4, 5}) stress[k] = stress[k] / 2;
            return stress;
          }};
}

Constraint layer_constraint(const Mesh& mesh) {
  const std::vector<std::int32_t> bases = slab_bases(mesh);
  const std::vector<bool> is_used = used_nodes(mesh);
  std::vector<Index> tops(bases.size());
  for (Index node = mesh.node_count(); node-- > 0;) {
    if (bases[node] != node) tops[bases[node]] = node;
  }
  Constraint layer{"the plane"};
  for (Index node = 0; node < mesh.node_count(); ++node) {
    const Index base = bases[node];
    if (!is_used[node]) continue;
    if (base == node) layer.equations.push_back({{{3 * node + 2, 1}}});
    for (int axis = 0; axis < 2 && base != node; ++axis)
      layer.equations.push_back({{{3 * node + axis, 1}, {3 * base + axis, -1}}});
    if (base != node && tops[base] != node)
      layer.equations.push_back({{{3 * node + 2, 1}, {3 * tops[base] + 2, -0.5}}});
  }
  return layer;
}

}  // namespace

void set_deck_plane(const DeckAssembly& assembly, const DeckAnalysis& analysis, Sections& sections, Case& problem) {
  const auto has_type = [&](std::string_view stem) {
    return std::ranges::any_of(assembly.solids_by_type,
                               [&](const auto& entry) { return entry.first.starts_with(stem); });
  };
  problem.plane = Plane::strain;
  if (analysis.unknown == Unknown::scalar || !has_type("CPS")) return;
  if (has_type("CPE"))
    refuse("{}: *ELEMENT of plane stress and of plane strain in one deck is not supported", problem.name);
  if (analysis.large_deformation)
    refuse_at(analysis.large_deformation->place, "NLGEOM is not supported in plane stress");
  if (assembly.outline().dialect == Dialect::abaqus) {
    problem.plane = Plane::stress;
    return;
  }
  problem.plane = Plane::none;
  problem.constraints.push_back(layer_constraint(assembly.mesh));
  problem.notes.emplace_back(
      "plane stress is solved as CalculiX solves it, as a layer of solids of the section's thickness");
  sections.change_laws("layer", with_halved_shears);
}

}  // namespace fempinn::detail
