#pragma once

#include <optional>
#include <string>
#include <vector>

#include <fempinn/fem/constraints/constrained_motions.hpp>
#include <fempinn/fem/supports/body_motions.hpp>
#include <fempinn/fem/supports/hinge_motions.hpp>
#include <fempinn/fem/supports/supports.hpp>
#include <fempinn/train/mapping/case_map.hpp>

namespace fempinn::detail {

/// What a command does about motions that strain nothing.
enum class FreeMotionRule {
  pin,
  refuse,  ///< Where a pin would change the answer: at large deformation, or beside measured displacements.
  ignore,  ///< Where no displacement is found.
};

/// What a map has done, in counts.
struct MapCounts {
  Index voids = 0;
  Index islands = 0;
  Index island_elements = 0;
  Index free_motions = 0;
  Index nodes_added = 0;
};

/// The case that is solved in the place of the user's: it has no voids and no loose, unloaded islands, nothing in
/// it is free to move, and cells that would lock are quadratic. An ordinary case is solved as it is, with no copy. The
/// user's case is valid, and borrowed.
class SolvedCase {
 public:
  /// The voids are those of the first sample. `solve` maps its case as `energy` does.
  SolvedCase(const Case& problem, Formulation formulation);
  /// This one takes the map from a model, which is borrowed too and has the case's mesh.
  SolvedCase(const Case& problem, const Model& model);
  SolvedCase(const SolvedCase&) = delete;
  SolvedCase& operator=(const SolvedCase&) = delete;

  const Case& get() const { return solved_ ? *solved_ : problem_; }
  const Case& users() const { return problem_; }
  /// The model that was given, as it was trained.
  const Model& model() const { return solved_model_ ? *solved_model_ : *model_; }
  const CaseMap& map() const { return map_; }
  /// A line for each equation that follows from the others.
  std::span<const std::string> repeats() const {
    return elimination_ ? std::span(elimination_->repeats()) : std::span<const std::string>();
  }
  const MapCounts& counts() const { return counts_; }

  /// Refuses a sample whose moduli make another body. Like `check_loads`, it allocates only for the first call.
  void check_voids();
  /// Refuses a load on what was left out, loads that are not in balance, joined nodes that are moved apart, and
  /// constraints that contradict each other.
  void check_loads();

  /// From now on the pins are held at the values of this displacement, which is borrowed, whenever it is not empty.
  /// That strains nothing, and lets a guess stay as it is.
  void hold_pins_at(const std::vector<double>& displacement);
  /// Copies a displacement of the solved mesh, with the free motions that make it independent of the pins.
  void unpin(std::span<const double> pinned, std::span<double> displacement);

 private:
  void derive(FreeMotionRule rule);
  bool leave_out_islands();
  void pin(FreeMotionRule rule);
  void pin_constrained(FreeMotionRule rule);
  void check_joined_supports(Index sample);
  const std::string& place(const SampleField& field, Index sample);

  const Case& problem_;
  const Model* model_ = nullptr;
  CaseMap map_;
  MapCounts counts_;
  std::optional<Case> solved_;
  std::optional<Model> solved_model_;
  SampleField joined_forces_;  ///< The solved mesh's forces, before inertia relief.
  std::optional<FreeMotions> free_motions_;
  std::optional<BodyMotions> body_motions_;
  std::optional<HingeMotions> hinge_motions_;
  /// For a scalar, and under constraints, these two take the place of the three above.
  std::optional<Elimination> elimination_;
  std::optional<ConstrainedMotions> constrained_motions_;
  std::vector<bool> is_used_;  ///< [N], in the solved mesh.
  std::vector<double> values_;
  std::string place_;
};

}  // namespace fempinn::detail
