#pragma once

#include <algorithm>
#include <fempinn/fem/body_law.hpp>
#include <fempinn/fem/constraints/constraint.hpp>

namespace fempinn::detail {

/// The one owner of a mesh's supports and constraints. Each degree of freedom is free, held, or dependent: a fixed
/// combination of the other two kinds, plus an offset. So u = P v + g for the free ones v. Vectors are [N, 3].
class Elimination {
 public:
  struct Dependent {
    Index dof;
    std::vector<Equation::Term> terms;  ///< In ascending order.
    double offset;
  };

  /// `fixed` may be empty.
  Elimination(const Mesh& mesh, std::span<const std::uint8_t> fixed, Unknown unknown = Unknown::displacement,
              std::span<const Constraint> constraints = {});

  /// 1 at the unknowns. A node that neither an element nor a constraint uses has none.
  std::span<const std::uint8_t> free() const { return free_; }
  std::span<const Dependent> dependents() const { return dependents_; }
  /// Null for a degree of freedom that is not dependent.
  const Dependent* dependent(Index dof) const {
    return places_.empty() || places_[dof] < 0 ? nullptr : &dependents_[places_[dof]];
  }
  bool is_held(Index dof) const { return free_[dof] == 0 && !dependent(dof); }
  /// Whether what acts on a degree of freedom is a force, and not a moment or the like.
  bool takes_force(Index dof) const { return !std::ranges::binary_search(generalised_, dof); }
  /// A message for each constraint of a single equation that follows from the other constraints.
  const std::vector<std::string>& repeats() const { return repeats_; }

  /// Sets each dependent value to its combination of the others, plus `offset_share` (0 or 1) times its offset.
  void follow(std::span<double> values, double offset_share) const;
  /// The transpose: moves the forces on dependent degrees of freedom to those that they depend on.
  void reduce(std::span<double> forces) const;
  /// Refuses prescribed values, which may be empty for zeros, with which the equations contradict each other.
  void check(std::span<const double> prescribed, const std::string& place) const;

 private:
  class Solver;
  /// What is left of an equation that has no unknown of its own.
  struct Condition {
    Equation equation;
    std::string text;
  };

  std::vector<std::uint8_t> free_;
  std::vector<std::int32_t> places_;  ///< By dof: its place in `dependents_`, or -1. Empty with no constraints.
  std::vector<Dependent> dependents_;
  std::vector<Condition> conditions_;
  std::vector<std::string> repeats_;
  std::vector<Index> generalised_;
  double largest_value_ = 0;
};

/// Refuses an equation with no term, a degree of freedom that the mesh lacks, or a number that is not finite.
void check_equations(const Mesh& mesh, std::span<const Constraint> constraints);

}  // namespace fempinn::detail
