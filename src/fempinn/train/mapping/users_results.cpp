#include <fempinn/train/mapping/users_results.hpp>

#include <algorithm>
#include <utility>

namespace fempinn::detail {
namespace {

/// Forces add up over the nodes that are joined or dropped, where the displacement and the stress do not.
bool is_nodal_force(const ResultField& field) {
  return field.view == &SampleResult::reaction || field.view == &SampleResult::internal_force;
}

bool is_changed_by(const CaseMap& map, const ResultField& field) {
  if (field.location == Location::element) return !map.elements.empty();
  const bool feels_pins = field.view == &SampleResult::displacement || field.view == &SampleResult::reaction;
  return map.is_raised || !map.nodes.empty() || (feels_pins && !map.pins.empty());
}

bool changes_corners(const CaseMap& map) { return map.is_raised || !map.elements.empty(); }

}  // namespace

UsersResults::UsersResults(SolvedCase& solved, ResultSink& results, Index first_sample,
                           std::optional<Index> all_samples)
    : solved_(solved), results_(results), first_sample_(first_sample), all_samples_(all_samples) {
  const Mesh& mesh = solved.users().mesh;
  for (const ResultField& field : result_fields) {
    if (is_of_scalar(field) || !is_changed_by(solved.map(), field)) continue;
    (values_.*field.owned).resize(field.shape(solved.get().mesh.node_count(), mesh.element_count()).size());
  }
  if (solved.map().is_raised) edges_.emplace(solved.get().mesh, mesh.node_count());
  if (changes_corners(solved.map()) && is_wanted(solved.users().settings, "stress")) {
    corner_sides_.resize(mesh.elements.size(), -1);
  }
}

void UsersResults::share_among_joined(std::span<double> values) const {
  const std::vector<std::int32_t>& nodes = solved_.map().nodes;
  const Index width = std::ssize(values) / std::ssize(nodes);
  for (Index k = 0; k < std::ssize(values); ++k) values[k] = values[nodes[k / width] * width + k % width];
}

/// The force of joined nodes stays with the one that stands for them, unless the user holds only another.
void UsersResults::move_to_held_nodes(std::span<double> forces) const {
  const std::vector<std::uint8_t>& fixed = solved_.users().fixed;
  for (Index k = 0; k < std::ssize(fixed); ++k) {
    const Index shared = 3 * solved_.map().node_for(k / 3) + k % 3;
    if (fixed[k] != 0 && fixed[shared] == 0) forces[k] = std::exchange(forces[shared], 0);
  }
}

std::span<const double> UsersResults::at_users_nodes(const ResultField& field, std::span<const double> solved) {
  const CaseMap& map = solved_.map();
  const std::span<double> all = values_.*field.owned;
  if (field.view == &SampleResult::displacement) {
    solved_.unpin(solved, all);
  } else {
    std::ranges::copy(solved, all.begin());
  }
  if (field.view == &SampleResult::reaction) {
    for (const Index pin : map.pins) all[pin] = 0;
  }
  if (edges_ && is_nodal_force(field)) edges_->lump(all);
  const std::span values = all.first(field.components * solved_.users().mesh.node_count());
  if (!map.nodes.empty()) is_nodal_force(field) ? move_to_held_nodes(values) : share_among_joined(values);
  return values;
}

/// A raised element starts with the nodes of the user's.
std::span<const std::int32_t> UsersResults::at_users_corners(std::span<const std::int32_t> solved) {
  if (corner_sides_.empty()) return {};
  const Mesh &from = solved_.get().mesh, &to = solved_.users().mesh;
  for (Index element = 0; element < from.element_count(); ++element) {
    const Index own = solved_.map().element_for(element);
    std::copy_n(&solved[element * from.width], to.nodes_of(own).size(), &corner_sides_[own * to.width]);
  }
  return corner_sides_;
}

void UsersResults::add_sample(const SampleResult& result) {
  SampleResult users = result;
  users.sample += first_sample_;
  for (const ResultField& field : result_fields) {
    std::vector<double>& values = values_.*field.owned;
    if (values.empty() || (result.*field.view).empty()) continue;
    if (field.location == Location::node) {
      users.*field.view = at_users_nodes(field, result.*field.view);
    } else {
      solved_.map().expand(result.*field.view, values);
      users.*field.view = values;
    }
  }
  if (changes_corners(solved_.map()) && !result.corner_sides.empty()) {
    users.corner_sides = at_users_corners(result.corner_sides);
  }
  results_.add_sample(users);
}

void UsersResults::set_model(const Model& model) {
  if (solved_.map().is_identity()) return results_.set_model(model);
  results_.set_model(solved_.map().users_model(model, solved_.users().mesh));
}

}  // namespace fempinn::detail
