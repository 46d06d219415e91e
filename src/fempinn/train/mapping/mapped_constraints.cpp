#include <fempinn/train/mapping/mapped_constraints.hpp>

#include <map>
#include <ranges>
#include <set>

#include <fempinn/core/pattern.hpp>
#include <fempinn/core/sorted_set.hpp>
#include <fempinn/fem/constraints/ties.hpp>
#include <fempinn/mesh/slab.hpp>
#include <fempinn/mesh/topology.hpp>

namespace fempinn::detail {
namespace {

using Middles = std::map<std::array<Index, 2>, Index>;

/// Each term of the result is at the middle of the edge between the two equations' terms, or at their one node.
std::optional<Equation> mean_equation(const Equation& a, const Equation& b, const Middles& middles) {
  std::map<Index, double> sums;
  const auto unpaired = [&](const Equation& own, const Equation& other) {
    std::vector<Equation::Term> left;
    for (const Equation::Term& term : own.terms | std::views::drop(1)) {
      const bool is_shared = std::ranges::count(other.terms, term.dof, &Equation::Term::dof) > 0;
      is_shared ? void(sums[term.dof] += term.coefficient / 2) : left.push_back(term);
    }
    return left;
  };
  std::vector<Equation::Term> of_a = unpaired(a, b), of_b = unpaired(b, a);
  of_a.insert(of_a.begin(), a.terms[0]);
  of_b.insert(of_b.begin(), b.terms[0]);
  Equation mean{.value = (a.value + b.value) / 2};
  for (const auto& [dof, coefficient] : of_a) {
    const auto middle_with = [&, dof = dof](const Equation::Term& other) {
      return other.dof % 3 == dof % 3 ? middles.find({std::min(dof, other.dof) / 3, std::max(dof, other.dof) / 3})
                                      : middles.end();
    };
    const auto partner =
        std::ranges::find_if(of_b, [&](const Equation::Term& other) { return middle_with(other) != middles.end(); });
    if (partner == of_b.end() || std::abs(partner->coefficient - coefficient) > 0.3 * std::abs(a.terms[0].coefficient))
      return std::nullopt;
    mean.terms.push_back({3 * middle_with(*partner)->second + dof % 3, (coefficient + partner->coefficient) / 2});
    of_b.erase(partner);
  }
  if (!of_b.empty()) return std::nullopt;
  for (const auto& [dof, coefficient] : sums) mean.terms.push_back({dof, coefficient});
  return mean;
}

}  // namespace

std::vector<Constraint> kept_constraints(const Case& users, const Mesh& solved, std::span<const std::int32_t> nodes) {
  std::vector<Constraint> constraints = users.constraints;
  if (constraints.empty()) return constraints;
  const std::vector<bool> was_used = used_nodes(users.mesh), is_used = used_nodes(solved);
  for (Constraint& constraint : constraints) {
    for (Equation& equation : constraint.equations) {
      for (Equation::Term& term : equation.terms)
        term.dof = nodes.empty() ? term.dof : 3 * Index{nodes[term.dof / 3]} + term.dof % 3;
    }
    std::erase_if(constraint.equations, [&](const Equation& equation) {
      return std::ranges::any_of(
          equation.terms, [&](const Equation::Term& term) { return was_used[term.dof / 3] && !is_used[term.dof / 3]; });
    });
  }
  return constraints;
}

void raise_constraints(const Mesh& raised, const EdgeNodes& edges, std::vector<Constraint>& constraints) {
  if (constraints.empty()) return;
  const std::vector<Face> surface = free_faces(raised);
  Pattern face_vertices;
  for (const Face face : surface) {
    std::ranges::copy_n(face_nodes(raised, face).begin(), facet_of(raised, face).vertex_count,
                        std::back_inserter(face_vertices.columns));
    face_vertices.end_row();
  }
  const Pattern faces_at = face_vertices.transposed(raised.node_count());

  for (Constraint& constraint : constraints) {
    std::map<Index, std::vector<std::size_t>> equations_of;  // For each node named, the equations it is first in.
    for (std::size_t k = 0; k < constraint.equations.size(); ++k) {
      for (const Equation::Term& term : constraint.equations[k].terms) equations_of[term.dof / 3];
      equations_of[constraint.equations[k].terms[0].dof / 3].push_back(k);
    }
    std::vector<Face> faces;
    for (const auto& [node, equations] : equations_of) {
      for (const Index k : faces_at[node]) {
        if (std::ranges::all_of(face_vertices[k], [&](Index vertex) { return equations_of.contains(vertex); }))
          faces.push_back(surface[k]);
      }
    }
    Middles middles;
    for (const Index node : nodes_of_faces(raised, sorted_set(std::move(faces)))) {
      if (node < edges.first()) continue;
      const auto [a, b] = edges.ends_of(node);
      middles[{std::min(a, b), std::max(a, b)}] = node;
    }

    std::set<Index> paired;
    for (const auto& [ends, node] : middles) {
      const std::vector<std::size_t>&first = equations_of[ends[0]], &second = equations_of[ends[1]];
      for (std::size_t k = 0; k < first.size() && first.size() == second.size(); ++k) {
        const std::optional<Equation> mean =
            mean_equation(constraint.equations[first[k]], constraint.equations[second[k]], middles);
        if (!mean) continue;
        for (const Equation::Term& term : mean->terms) paired.insert(term.dof / 3);
        constraint.equations.push_back(*mean);
      }
    }
    for (const auto& [ends, node] : middles) {
      for (int axis = 0; axis < 3 && !paired.contains(node); ++axis) {
        constraint.equations.push_back(
            {{{3 * node + axis, 1}, {3 * ends[0] + axis, -0.5}, {3 * ends[1] + axis, -0.5}}});
      }
    }
  }
}

bool implies_constraints(const Case& problem) {
  return problem.plane != Plane::none || problem.settings.touching == Touching::tie;
}

void add_implied_constraints(Case& solved) {
  if (solved.settings.touching == Touching::tie) {
    Constraint ties = ties_of_contacts(solved.mesh, constrained_nodes(solved.mesh, solved.constraints));
    if (!ties.equations.empty()) solved.constraints.push_back(std::move(ties));
  }
  solved.fixed.resize(solved.mesh.nodes.size());
  if (solved.plane == Plane::none) return;

  Constraint layers{"the plane"};
  const std::vector<std::int32_t> bases = slab_bases(solved.mesh);
  const std::vector<bool> is_used = used_nodes(solved.mesh);
  for (Index node = 0; node < solved.mesh.node_count(); ++node) {
    if (is_used[node]) solved.fixed[3 * node + 2] = 1;
    for (int axis = 0; axis < (solved.unknown == Unknown::scalar ? 1 : 2) && bases[node] != node; ++axis) {
      layers.equations.push_back({{{3 * node + axis, 1}, {3 * Index{bases[node]} + axis, -1}}});
    }
  }
  solved.constraints.insert(solved.constraints.begin(), std::move(layers));
}

}  // namespace fempinn::detail
