#include <fempinn/io/abaqus/freedoms.hpp>

#include <fempinn/mesh/topology.hpp>

namespace fempinn::detail {

DeckFreedoms::DeckFreedoms(const DeckAssembly& assembly, DeckSets& sets, Unknown unknown)
    : mesh_(assembly.mesh), unknown_(unknown), used_(used_nodes(mesh_)) {
  for (const Scope& scope : assembly.outline().scopes) {
    for (const Card* card : scope.cards) {
      if (card->keyword != "TRANSFORM" || unknown == Unknown::scalar) continue;
      if (card->lines.size() != 1) refuse_at(card->place, "*TRANSFORM takes one data line");
      const Fields fields(card->lines[0], 6, "two points");
      const Transform transform{label_key(card->value("TYPE")) == "C", placed(scope, {}),
                                placed(scope, fields.vector(0, "the first point")),
                                placed(scope, fields.vector(3, "the second point"))};
      const Point a = transform.a - transform.origin, b = transform.b - transform.origin;
      if (norm(transform.is_cylindrical ? b - a : cross(a, b)) == 0)
        refuse_at(fields.place(), "these points give *TRANSFORM no axes");
      for (const Index node : sets.resolve(Item::node, scope, card->required("NSET"), card->place).members) {
        transforms_.insert_or_assign(node, transform);
      }
    }
  }
}

std::optional<Index> DeckFreedoms::dof(Index node, std::int64_t freedom) const {
  const bool is_temperature = freedom == 0 || freedom == 11;
  if (is_temperature != (unknown_ == Unknown::scalar)) return std::nullopt;
  if (is_temperature) return 3 * node;
  if (freedom <= 3) return 3 * node + freedom - 1;
  const auto found = rotation_nodes_.find(node);
  if (freedom > 6 || found == rotation_nodes_.end()) return std::nullopt;
  return 3 * found->second + freedom - 4;
}

Point DeckFreedoms::direction(Index dof, const Place& used_at) const {
  Triad<double> axes{Point{1, 0, 0}, Point{0, 1, 0}, Point{0, 0, 1}};
  if (const auto found = transforms_.find(dof / 3); found != transforms_.end()) {
    const auto& [is_cylindrical, origin, a, b] = found->second;
    axes[2] = is_cylindrical ? b - a : cross(a - origin, b - origin);
    const Point outward = is_cylindrical ? position(mesh_, dof / 3) - a : a - origin;
    axes[1] = cross(axes[2], outward);
    axes[0] = cross(axes[1], axes[2]);
    if (dof % 3 < 2 && !(norm(axes[1]) > 1e-12 * norm(axes[2]) * norm(outward))) {
      refuse_at(used_at, "node {} lies on the axis of its *TRANSFORM, so it has no radial direction",
                mesh_.node_name(dof / 3));
    }
  }
  const Point& axis = axes[static_cast<int>(dof % 3)];
  return 1 / norm(axis) * axis;
}

void DeckFreedoms::mark_used(const Constraint& constraint) {
  used_.resize(mesh_.node_count());
  for (const Equation& equation : constraint.equations) {
    for (const Equation::Term& term : equation.terms) used_[term.dof / 3] = true;
  }
}

void DeckFreedoms::set_rotation_node(Index reference, Index rotation) {
  rotation_nodes_[reference] = rotation;
  if (is_transformed(reference)) transforms_.emplace(rotation, transforms_.at(reference));
}

}  // namespace fempinn::detail
