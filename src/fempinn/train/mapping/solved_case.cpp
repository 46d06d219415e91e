#include <fempinn/train/mapping/solved_case.hpp>

#include <algorithm>
#include <cmath>

#include <fempinn/case/prepared_case.hpp>
#include <fempinn/case/value_check.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/mesh/faces.hpp>
#include <fempinn/mesh/topology.hpp>
#include <fempinn/train/mapping/joined_nodes.hpp>
#include <fempinn/train/mapping/mapped_constraints.hpp>
#include <fempinn/train/mapping/raised_case.hpp>

namespace fempinn::detail {
namespace {

/// The elements that are not voids, or an empty list if there is no void.
std::vector<std::int32_t> solid_elements(const Case& problem) {
  if (!problem.young) return {};
  std::vector<double> young(problem.young.size());
  problem.young.read(0, young);
  std::vector<std::int32_t> solid;
  if (std::ranges::count(young, 0.0) == 0) return solid;
  for (std::int32_t element = 0; element < std::ssize(young); ++element) {
    if (young[element] > 0) solid.push_back(element);
  }
  return solid;
}

/// Tells for each of `count` nodes or elements, which have `width` values each, whether any sample is not zero there.
std::vector<bool> ever_loaded(const SampleField& field, Index count, Index width) {
  std::vector<bool> is_loaded(count);
  std::vector<double> values(field.size());
  for (Index sample = 0; sample < field.samples(); ++sample) {
    field.read(sample, values);
    for (Index k = 0; k < field.size(); ++k) {
      if (values[k] != 0) is_loaded[k / width] = true;
    }
  }
  return is_loaded;
}

FreeMotionRule free_motion_rule(const Case& problem, Formulation formulation) {
  if (formulation == Formulation::equilibrium) return FreeMotionRule::ignore;
  return problem.material || formulation == Formulation::inverse ? FreeMotionRule::refuse : FreeMotionRule::pin;
}

}  // namespace

SolvedCase::SolvedCase(const Case& problem, Formulation formulation)
    : problem_(problem),
      map_{.elements = solid_elements(problem),
           .nodes = joined_nodes(problem),
           .is_raised = formulation != Formulation::equilibrium && needs_raising(problem)} {
  const FreeMotionRule rule = free_motion_rule(problem, formulation);
  derive(rule);
  counts_.voids = problem.mesh.element_count() - get().mesh.element_count();
  if (leave_out_islands()) derive(rule);
  pin(rule);
}

SolvedCase::SolvedCase(const Case& problem, const Model& model)
    : problem_(problem), model_(&model), map_(CaseMap::of(model)) {
  if (!map_.keeps_mesh()) solved_model_ = map_.solved_model(model);
  // The predictions of an inverse model are plain solves.
  const bool finds_displacement = model.settings.formulation != Formulation::equilibrium;
  const FreeMotionRule rule =
      free_motion_rule(problem, finds_displacement ? Formulation::energy : Formulation::equilibrium);
  derive(rule);
  pin(rule);
}

void SolvedCase::derive(FreeMotionRule rule) {
  free_motions_.reset();
  if (!map_.is_identity() || implies_constraints(problem_)) solved_ = map_.solved_case(problem_);
  if (implies_constraints(problem_)) add_implied_constraints(*solved_);
  counts_.nodes_added = get().nodes_added;
  const bool is_plain = get().unknown == Unknown::displacement && get().constraints.empty();
  if (rule != FreeMotionRule::ignore && is_plain) free_motions_.emplace(get().mesh, get().fixed);
}

void SolvedCase::pin_constrained(FreeMotionRule rule) {
  elimination_.emplace(get().mesh, get().fixed, get().unknown, get().constraints);
  if (!solved_ && !ConstrainedMotions(problem_.mesh, *elimination_, body_law_of(problem_)).pins().empty())
    solved_ = problem_;
  if (!solved_) return;
  const ConstrainedMotions& motions = constrained_motions_.emplace(solved_->mesh, *elimination_, body_law_of(*solved_));
  if (rule == FreeMotionRule::refuse) motions.require_translations(problem_.name);
  map_.pins.assign(motions.pins().begin(), motions.pins().end());
  counts_.free_motions = std::ssize(map_.pins);
  for (const Index pin : map_.pins) solved_->fixed[pin] = 1;
  is_used_ = carrying_nodes(*solved_);
  joined_forces_ = solved_->forces;
}

bool SolvedCase::leave_out_islands() {
  if (!free_motions_ || free_motions_->pins().empty()) return false;
  const Mesh& mesh = get().mesh;
  const RigidPieces& pieces = free_motions_->pieces();
  const auto body_of = [&](Index element) { return pieces.body_of(pieces.piece_of(element)); };
  std::vector<bool> is_island(pieces.count());
  for (const RigidPieces::Freedom& freedom : pieces.freedoms()) {
    if (freedom.is_adrift) is_island[body_of(freedom.element)] = true;
  }
  const std::vector<bool> has_force = ever_loaded(get().forces, mesh.node_count(), 3);
  const std::vector<bool> has_pressure = ever_loaded(get().pressure, mesh.element_count(), element_sides);
  for (Index element = 0; element < mesh.element_count(); ++element) {
    for (const Index node : mesh.nodes_of(element)) {
      if (has_force[node] || has_pressure[element]) is_island[body_of(element)] = false;
    }
  }
  std::vector<std::int32_t> kept;
  for (Index element = 0; element < mesh.element_count(); ++element) {
    if (!is_island[body_of(element)]) kept.push_back(static_cast<std::int32_t>(map_.element_for(element)));
  }
  if (kept.empty() || std::ssize(kept) == mesh.element_count()) return false;
  counts_.islands = std::count(is_island.begin(), is_island.end(), true);
  counts_.island_elements = mesh.element_count() - std::ssize(kept);
  map_.elements = std::move(kept);
  return true;
}

void SolvedCase::pin(FreeMotionRule rule) {
  if (rule != FreeMotionRule::ignore && !free_motions_) return pin_constrained(rule);
  if (free_motions_ && free_motions_->pins().empty()) free_motions_.reset();
  if (free_motions_ && rule == FreeMotionRule::refuse) check_supports(get().mesh, get().fixed, problem_.name);
  if (free_motions_ && !solved_) solved_ = problem_;
  // A model keeps the pins that it was trained with. Their number tells whether the supports are still the same.
  const std::span<const Index> pins = free_motions_ ? free_motions_->pins() : std::span<const Index>();
  if (map_.pins.size() != pins.size()) map_.pins.assign(pins.begin(), pins.end());
  counts_.free_motions = std::ssize(pins);
  if (!solved_) return;
  is_used_ = used_nodes(solved_->mesh);
  joined_forces_ = solved_->forces;
  if (!free_motions_) return;

  solved_->fixed.resize(solved_->mesh.nodes.size());
  for (const Index pin : map_.pins) solved_->fixed[pin] = 1;
  body_motions_.emplace(solved_->mesh, free_motions_->pieces());
  hinge_motions_.emplace(solved_->mesh, free_motions_->pieces());
  if (!joined_forces_) return;
  solved_->forces = {joined_forces_.samples(), joined_forces_.size(), [this](Index sample, std::span<double> forces) {
                       joined_forces_.read(sample, forces);
                       body_motions_->relieve(forces);
                     }};
}

const std::string& SolvedCase::place(const SampleField& field, Index sample) {
  const bool is_one_of_several = field.varies() || problem_.numbers.first > 0;
  return is_one_of_several ? place_ = fmt::format("{}: sample {}", problem_.name, problem_.numbers[sample])
                           : problem_.name;
}

void SolvedCase::check_voids() {
  const Mesh& mesh = problem_.mesh;
  const auto is_attached = [&](Index node) { return is_used_[map_.node_for(node)]; };
  values_.resize(problem_.young.size());
  for (Index sample = 0; sample < problem_.young.samples(); ++sample) {
    problem_.young.read(sample, values_);
    for (Index element = 0; element < mesh.element_count(); ++element) {
      const bool is_void = values_[element] == 0;
      if (map_.solves(element) ? !is_void : is_void || std::ranges::none_of(mesh.nodes_of(element), is_attached))
        continue;
      refuse(
          "{}: element {} is {}, but it is {} in the body that the model is for. A model serves one body, and solve "
          "takes any voids in any sample",
          place(problem_.young, sample), mesh.element_name(element), is_void ? "a void" : "solid",
          is_void ? "solid" : "left out");
    }
  }
}

void SolvedCase::check_loads() {
  const SampleField& prescribed = get().prescribed;
  for (Index sample = 0; !get().constraints.empty() && elimination_ && sample < prescribed.samples(); ++sample) {
    values_.resize(prescribed.size());
    prescribed.read(sample, values_);
    elimination_->check(values_, place(prescribed, sample));
  }
  if (!solved_) return;
  const Mesh& mesh = problem_.mesh;
  values_.resize(solved_->mesh.nodes.size());
  for (Index sample = 0; sample < joined_forces_.samples(); ++sample) {
    joined_forces_.read(sample, values_);
    for (Index k = 0; k < std::ssize(values_); ++k) {
      if (values_[k] == 0 || is_used_[k / 3]) continue;
      const std::string load = problem_.unknown == Unknown::displacement
                                   ? fmt::format("the force at node {} ({})", mesh.node_name(k / 3), "xyz"[k % 3])
                                   : fmt::format("the load at node {}", mesh.node_name(k / 3));
      refuse("{}: {} is {}, but only voids, or elements that a model leaves out, hold that node",
             place(joined_forces_, sample), load, values_[k]);
    }
    if (free_motions_) free_motions_->require_balanced(values_, place(joined_forces_, sample));
    if (constrained_motions_) constrained_motions_->require_balanced(values_, place(joined_forces_, sample));
  }
  values_.resize(mesh.nodes.size());
  for (Index sample = 0; !map_.nodes.empty() && sample < problem_.prescribed.samples(); ++sample) {
    problem_.prescribed.read(sample, values_);
    check_joined_supports(sample);
  }
  values_.resize(problem_.pressure.size());
  for (Index sample = 0; sample < problem_.pressure.samples(); ++sample) {
    problem_.pressure.read(sample, values_);
    for (Index k = 0; k < std::ssize(values_); ++k) {
      if (values_[k] == 0 || map_.solves(k / element_sides)) continue;
      refuse("{}: there is a pressure on face S{} of element {}, which is a void or is left out by a model",
             place(problem_.pressure, sample), k % element_sides + 1, mesh.element_name(k / element_sides));
    }
  }
}

void SolvedCase::check_joined_supports(Index sample) {
  // The node that stands for the others collects the first value that any of them is held at.
  const std::vector<std::uint8_t>& fixed = problem_.fixed;
  for (Index k = 0; k < std::ssize(fixed); ++k) {
    if (fixed[k] == 0) values_[k] = std::nan("");
  }
  for (Index k = 0; k < std::ssize(fixed); ++k) {
    double& shared = values_[3 * map_.node_for(k / 3) + k % 3];
    if (fixed[k] != 0 && std::isnan(shared)) shared = values_[k];
    if (fixed[k] == 0 || shared == values_[k]) continue;
    refuse("{}: node {} ({}) is held at {}, and a node that it is joined to at {}", place(problem_.prescribed, sample),
           problem_.mesh.node_name(k / 3), "xyz"[k % 3], values_[k], shared);
  }
}

void SolvedCase::hold_pins_at(const std::vector<double>& displacement) {
  if (map_.pins.empty()) return;
  const SampleField given = solved_->prescribed;
  solved_->prescribed = {given.samples(), given.size(),
                         [this, given, &displacement](Index sample, std::span<double> values) {
                           given.read(sample, values);
                           for (const Index pin : map_.pins) values[pin] = displacement.empty() ? 0 : displacement[pin];
                         }};
}

void SolvedCase::unpin(std::span<const double> pinned, std::span<double> displacement) {
  std::ranges::copy(pinned, displacement.begin());
  if (constrained_motions_) constrained_motions_->remove_mean(displacement);
  if (!free_motions_) return;
  body_motions_->remove_mean(displacement);
  hinge_motions_->straighten(displacement);
  body_motions_->remove_mean(displacement);
  // The free motions vanish at the supports only to within rounding.
  for (Index k = 0; k < std::ssize(problem_.fixed); ++k) {
    const Index held = 3 * map_.node_for(k / 3) + k % 3;
    if (problem_.fixed[k] != 0) displacement[held] = pinned[held];
  }
}

}  // namespace fempinn::detail
