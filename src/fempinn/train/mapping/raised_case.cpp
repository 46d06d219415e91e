#include <fempinn/train/mapping/raised_case.hpp>

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include <fempinn/case/scaled_case.hpp>
#include <fempinn/fem/hex8/locking.hpp>
#include <fempinn/mesh/quadratic_mesh.hpp>
#include <fempinn/train/mapping/edge_forces.hpp>
#include <fempinn/train/mapping/edge_supports.hpp>
#include <fempinn/train/mapping/mapped_constraints.hpp>

namespace fempinn::detail {
namespace {

/// The forces on edges that Case::quadratic_forces gives.
class GivenEdgeForces {
 public:
  GivenEdgeForces(const Case& users, const Mesh& users_raised, const Mesh& solved, const CaseMap& map)
      : forces_(users.forces),
        quadratic_forces_(users.quadratic_forces),
        edges_(users_raised, users.mesh.node_count()),
        solved_nodes_(users_raised.node_count(), Mesh::no_node),
        linear_(forces_.size()),
        quadratic_(quadratic_forces_.size()) {
    for (Index element = 0; element < solved.element_count(); ++element) {
      const auto own = users_raised.nodes_of(map.element_for(element));
      for (std::size_t k = 0; k < own.size(); ++k) solved_nodes_[own[k]] = solved.nodes_of(element)[k];
    }
  }

  /// Adds them to the forces of the solved mesh. A program may have changed the case's forces since it read them, so
  /// this follows a common factor, and returns false after any other change.
  bool add(Index sample, std::span<double> forces) {
    forces_.read(sample, linear_);
    quadratic_forces_.read(sample, quadratic_);
    edges_.lump(quadratic_);
    const auto magnitude = [](double force) { return std::abs(force); };
    const Index largest = std::ranges::max_element(linear_, {}, magnitude) - linear_.begin();
    if (quadratic_[largest] == 0) return false;
    const double factor = linear_[largest] / quadratic_[largest];
    const double rounding = 1e-6 * std::abs(linear_[largest]);  // Either may have been kept as float32.
    for (std::size_t k = 0; k < linear_.size(); ++k) {
      if (std::abs(linear_[k] - factor * quadratic_[k]) > rounding) return false;
    }
    for (Index k = 3 * edges_.first(); k < 3 * edges_.end(); ++k) {
      const Index node = solved_nodes_[k / 3];
      if (node >= edges_.first()) forces[3 * node + k % 3] += factor * quadratic_[k];
    }
    return true;
  }

 private:
  SampleField forces_, quadratic_forces_;
  EdgeNodes edges_;
  std::vector<std::int32_t>
      solved_nodes_;  ///< For each node of the user's raised mesh, or `no_node` if it is left out.
  std::vector<double> linear_, quadratic_;
};

/// A field that has zeros at the new nodes until `complete(sample, values)` fills them in.
template <class Complete>
SampleField extended_field(const SampleField& field, const EdgeNodes& edges, const Complete& complete) {
  if (!field) return {};
  return {field.samples(), field.size() / edges.first() * edges.end(),
          [field, complete](Index sample, std::span<double> values) {
            field.read(sample, values.first(field.size()));
            std::ranges::fill(values.subspan(field.size()), 0);
            complete(sample, values);
          }};
}

SampleField raised_forces(const Case& raised, const Case& users, const CaseMap& map,
                          const std::shared_ptr<const EdgeNodes>& edges, std::span<const Face> surface) {
  if (!raised.forces) return {};
  const auto estimator = std::make_shared<EdgeForces>(raised.mesh, edges->first(), surface);
  const auto given = users.quadratic_forces
                         ? std::make_shared<GivenEdgeForces>(users, quadratic_mesh(users.mesh), raised.mesh, map)
                         : nullptr;
  return extended_field(raised.forces, *edges, [=](Index sample, std::span<double> forces) {
    if (!given || !given->add(sample, forces)) estimator->estimate(forces);
    edges->unlump(forces);
  });
}

SampleField raised_prescribed(const Case& raised, const std::shared_ptr<const EdgeNodes>& edges) {
  if (!raised.prescribed) return {};
  const auto fixed = std::make_shared<const std::vector<std::uint8_t>>(raised.fixed);
  return extended_field(raised.prescribed, *edges, [=](Index, std::span<double> values) {
    for (Index k = 3 * edges->first(); k < std::ssize(*fixed); ++k) {
      const auto [a, b] = edges->ends_of(k / 3);
      if ((*fixed)[k] != 0) values[k] = (values[3 * Index{a} + k % 3] + values[3 * Index{b} + k % 3]) / 2;
    }
  });
}

}  // namespace

bool needs_raising(const Case& problem) {
  const Mesh& mesh = problem.mesh;
  if (!has_locking_cells(mesh)) return false;
  const ElementKind named = element_rule(problem).kind;
  const bool is_listed = named == ElementKind::listed && !mesh.element_kinds.empty();
  for (Index element = 0; element < mesh.element_count(); ++element) {
    const ElementKind kind = is_listed ? mesh.element_kinds[element] : named;
    if (kind == ElementKind::enhanced && always_locks(mesh, element)) return true;
  }
  return false;
}

Case raised_case(Case linear, const Case& users, const CaseMap& map) {
  Case raised = std::move(linear);
  raised.mesh = quadratic_mesh(raised.mesh);
  const auto edges = std::make_shared<const EdgeNodes>(raised.mesh, users.mesh.node_count());
  raised.nodes_added = edges->end() - edges->first();
  const std::vector<Face> surface = free_faces(raised.mesh);
  if (!raised.fixed.empty()) raised.fixed = raised_supports(raised.mesh, *edges, surface, raised.fixed);
  raised.prescribed = raised_prescribed(raised, edges);
  raised.forces = raised_forces(raised, users, map, edges, surface);
  raise_constraints(raised.mesh, *edges, raised.constraints);
  const auto interpolate = [edges](Index, std::span<double> values) { edges->interpolate(values, 1); };
  raised.temperature = extended_field(raised.temperature, *edges, interpolate);
  if (!raised.initial_temperature.empty()) {
    raised.initial_temperature.resize(edges->end());
    edges->interpolate(raised.initial_temperature, 1);
  }
  for (SampleField* observed : {&raised.observed_displacement, &raised.observed_stress}) {
    *observed = extended_field(*observed, *edges, [size = observed->size()](Index, std::span<double> values) {
      std::ranges::fill(values.subspan(size), std::nan(""));
    });
  }
  return raised;
}

}  // namespace fempinn::detail
