#pragma once

#include <fempinn/case/problem/problem.hpp>
#include <fempinn/case/scaled_case.hpp>
#include <fempinn/parametric/probed_fields.hpp>

namespace fempinn::detail {

struct HeatModel;

/// What all points of a problem share: the mesh that is solved, before any change of shape, and where the outputs read
/// it. All of a sampled model's vectors are in its units, in which a displacement is a multiple of the length.
struct Domain {
  /// The problem is borrowed. It refuses one that no sampled model can answer.
  explicit Domain(const Problem& problem);

  /// A problem is linear, is at large deformation, or has laws that are evaluated on the host.
  bool is_linear() const { return !is_large() && !has_host_laws; }
  bool is_large() const { return problem.base.material.has_value(); }
  /// Whether the load is a pressure that follows its faces, and so belongs to the elements.
  bool follows(const LoadRule& rule) const { return is_large() && rule.kind == LoadRule::Kind::pressure; }
  Index solved_dof(Index users_dof) const { return 3 * map.node_for(users_dof / 3) + users_dof % 3; }
  /// The same nodes, faces or elements in the solved mesh, without those that are left out.
  Selection solved_selection(const Selection& users) const;
  std::vector<std::int32_t> all_elements() const;

  const Problem& problem;
  Mesh mesh;
  CaseMap map;
  ElementRule rule;
  Units units;
  std::vector<std::uint8_t> fixed;      ///< [N, 3]
  std::vector<std::int32_t> materials;  ///< [E]: places in Problem::materials.
  std::vector<Law> laws;                ///< The materials' laws, if they have any, as the solver takes them.
  Index unknowns = 0;
  bool has_host_laws = false;               ///< True for thermal strain, and for nonlinear laws at small strain.
  std::vector<double> initial_temperature;  ///< [N], or empty.
  std::shared_ptr<const HeatModel> heat;    ///< The caller sets it if the temperature is solved for.

  /// The user's degrees of freedom that the outputs read.
  std::vector<std::int32_t> displacement_dofs, reaction_dofs;
  /// A part of the force at a solved degree of freedom counts in one of those reactions.
  struct ReactionShare {
    Index reaction, dof;
    double weight;
  };
  std::vector<ReactionShare> reaction_shares;
  std::vector<MaterialSide> sides;

 private:
  void share_reactions(const std::vector<std::uint8_t>& users_fixed);
};

}  // namespace fempinn::detail
