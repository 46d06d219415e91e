#include <fempinn/train/mapping/users_results.hpp>

#include <algorithm>
#include <utility>

#include <fempinn/train/results/fields.hpp>

namespace fempinn::detail {
namespace {

/// Joined nodes have one force between them, where they each have the displacement and the stress.
bool is_nodal_force(const ResultField& field) {
  return field.view == &SampleResult::reaction || field.view == &SampleResult::internal_force;
}

bool is_changed_by(const CaseMap& map, const ResultField& field) {
  if (field.location == Location::element) return !map.elements.empty();
  const bool feels_pins = field.view == &SampleResult::displacement || field.view == &SampleResult::reaction;
  return !map.nodes.empty() || (feels_pins && !map.pins.empty());
}

}  // namespace

UsersResults::UsersResults(SolvedCase& solved, ResultSink& results, Index first_sample,
                           std::optional<Index> all_samples)
    : solved_(solved), results_(results), first_sample_(first_sample), all_samples_(all_samples) {
  const Mesh& mesh = solved.users().mesh;
  for (const ResultField& field : result_fields) {
    if (!is_changed_by(solved.map(), field)) continue;
    (values_.*field.owned).resize(field.shape(mesh.node_count(), mesh.element_count()).size());
  }
  if (!solved.map().elements.empty() && is_wanted(solved.users().settings, "stress")) {
    side_stress_.resize(6 * mesh.elements.size());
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

void UsersResults::add_sample(const SampleResult& result) {
  const CaseMap& map = solved_.map();
  SampleResult users = result;
  users.sample += first_sample_;
  for (const ResultField& field : result_fields) {
    std::vector<double>& values = values_.*field.owned;
    if (values.empty() || (result.*field.view).empty()) continue;
    users.*field.view = values;
    if (field.location == Location::element) {
      map.expand(result.*field.view, values);
      continue;
    }
    if (field.view == &SampleResult::displacement) {
      solved_.unpin(result.displacement, values);
    } else {
      std::ranges::copy(result.*field.view, values.begin());
    }
    if (field.view == &SampleResult::reaction) {
      for (const Index pin : map.pins) values[pin] = 0;
    }
    if (!map.nodes.empty()) is_nodal_force(field) ? move_to_held_nodes(values) : share_among_joined(values);
  }
  if (!map.elements.empty() && !result.side_stress.empty()) {
    if (!side_stress_.empty()) map.expand(result.side_stress, side_stress_);
    users.side_stress = side_stress_;
  }
  results_.add_sample(users);
}

void UsersResults::set_model(const Model& model) {
  if (solved_.map().is_identity()) return results_.set_model(model);
  results_.set_model(solved_.map().users_model(model, solved_.users().mesh));
}

}  // namespace fempinn::detail
