// The tables [[constraint]].

#include <algorithm>
#include <fempinn/case/nodal_loads.hpp>
#include <fempinn/core/spelling.hpp>
#include <fempinn/fem/constraints/ties.hpp>
#include <fempinn/fem/unit_tensor.hpp>
#include <fempinn/io/problem/tables.hpp>
#include <fempinn/mesh/whole_mesh.hpp>
#include <numeric>

namespace fempinn::detail {
namespace {

bool is_left_free(const TomlValue& value) {
  return value.kind == TomlValue::Kind::scalar && canonical_name(value.text()) == "free";
}

/// Where heat and stress are both solved, each takes the parts of a table that are its own.
class ConstraintReader {
 public:
  ConstraintReader(const TomlValue& table, const Mesh& mesh, Selector& selector, ControlNodes& controls,
                   Problem& problem)
      : table_(table),
        mesh_(mesh),
        selector_(selector),
        controls_(controls),
        problem_(problem),
        origin_(origin_of(table)),
        is_scalar_(problem.base.unknown == Unknown::scalar) {}

  void read() {
    if (table_.find("periodic")) return read_periodicity();
    if (table_.find("tie")) return read_tie();
    if (table_.find("equation")) return read_equation();
    if (table_.find("rigid") || table_.find("distributing")) return read_coupling();
    refuse_at(table_.place, "a [[constraint]] takes one of 'periodic', 'tie', 'equation', 'rigid' and 'distributing'");
  }

 private:
  void add(Constraint constraint, std::string_view kind) {
    constraint.name = fmt::format("the {} of line {}", kind, origin_.line);
    if (is_scalar_)
      std::erase_if(constraint.equations, [](const Equation& equation) { return equation.terms[0].dof % 3 != 0; });
    if (!constraint.equations.empty()) problem_.base.constraints.push_back(std::move(constraint));
  }

  std::vector<std::int32_t> used_nodes_of(const TomlValue& where) {
    std::vector<std::int32_t> nodes = selector_.nodes(where);
    std::erase_if(nodes, [&](Index node) { return !selector_.is_used(node); });
    return nodes;
  }

  /// The mean strain or gradient in the order of the strains, or nulls for zeros.
  std::array<const TomlValue*, 6> mean_rates() const {
    std::array<const TomlValue*, 6> rates{};
    const TomlValue* given = table_.find(is_scalar_ ? "gradient" : "strain");
    if (!given) return rates;
    const std::size_t count = given->items.size();
    const bool is_plane = problem_.base.plane != Plane::none && count == (is_scalar_ ? 2U : 3U);
    if (count != (is_scalar_ ? 3U : 6U) && !is_plane) {
      refuse_at(given->place, "{}",
                is_scalar_ ? "'gradient' must be three values"
                           : "'strain' must be six values: xx, yy, zz, xy, yz and xz, with engineering shears");
    }
    for (std::size_t k = 0; k < count; ++k)
      rates[is_scalar_ ? gradient_slots[k] : is_plane && k == 2 ? 3 : k] = &given->items[k];
    return rates;
  }

  void read_periodicity() {
    table_.allow_keys({"periodic", "strain", "gradient"});
    const std::array axes = axes_of(table_.at("periodic"));
    if (axes[2] && problem_.base.plane != Plane::none)
      refuse_at(table_.place, "a plane problem is periodic along x and y at most");
    const std::array rates = mean_rates();
    const Bounds box = bounds(mesh_);
    std::array<Index, 6> free_nodes{};
    for (int axis = 0; axis < 3; ++axis) {
      if (!axes[axis]) continue;
      Constraint faces;
      try {
        faces = periodic_faces(mesh_, axis);
      } catch (const Error& error) {
        refuse_at(table_.place, "{}", error.what());
      }
      for (Equation& equation : faces.equations) {
        const auto own = static_cast<int>(equation.terms[0].dof % 3);
        const int slot = own == axis ? axis : (own + 1) % 3 == axis ? 3 + own : 3 + axis;
        if (!rates[slot] || (is_scalar_ && own > 0)) continue;
        const double reach = (box.high[axis] - box.low[axis]) * (slot < 3 || is_scalar_ ? 1 : 0.5);
        if (!is_left_free(*rates[slot])) {
          controls_.add_value(uniform(*rates[slot]), reach, {}, origin_, equation, problem_);
          continue;
        }
        if (free_nodes[slot] == 0) free_nodes[slot] = controls_.add();
        equation.terms.push_back({3 * free_nodes[slot], -reach / box.extent()});
      }
      add(std::move(faces), fmt::format("periodicity along {}", "xyz"[axis]));
    }
  }

  Expression uniform(const TomlValue& given) const {
    Expression value = expression_of(given, problem_);
    if (uses_position(value)) refuse_at(given.place, "'{}' cannot depend on x, y or z", given.key);
    return value;
  }

  void read_tie() {
    table_.allow_keys({"tie", "to", "tolerance"});
    const TomlValue* tolerance = table_.find("tolerance");
    const Surface surface(mesh_, selector_.faces(table_.at("to")),
                          tolerance ? std::optional(tolerance->real()) : std::nullopt);
    const std::vector<std::int32_t> nodes = used_nodes_of(table_.at("tie"));
    Constraint tie;
    Index loose = 0;
    for (const Index node : nodes) {
      const std::optional<Footing> footing = surface.under(position(mesh_, node));
      if (footing) surface.tie(node, *footing, tie);
      loose += footing ? 0 : 1;
    }
    if (tie.equations.empty())
      refuse_at(table_.place,
                "no node of 'tie' lies on the faces of 'to' without being one of theirs; a 'tolerance' lets them lie "
                "further off");
    if (loose > 0) {
      problem_.base.notes.push_back(
          fmt::format("the tie of line {} leaves out {} of its {} nodes, which lie off the other faces", origin_.line,
                      loose, nodes.size()));
    }
    add(std::move(tie), "tie");
  }

  /// A term that selects several nodes acts on their mean.
  void read_equation() {
    table_.allow_keys({"equation", "value"});
    Equation equation;
    bool is_of_other_unknown = false;
    for (const TomlValue& term : table_.at("equation").each()) {
      term.allow_keys({"on", "x", "y", "z", "temperature"});
      const std::vector<std::int32_t> nodes = used_nodes_of(term.at("on"));
      for (const TomlValue& item : term.items) {
        if (item.key == "on") continue;
        if ((item.key == "temperature") != is_scalar_) {
          is_of_other_unknown = true;
          continue;
        }
        for (const Index node : nodes)
          equation.terms.push_back(
              {3 * node + (is_scalar_ ? 0 : item.key[0] - 'x'), item.real() / static_cast<double>(nodes.size())});
      }
    }
    if (equation.terms.empty() != is_of_other_unknown)
      refuse_at(table_.place, "an equation needs coefficients of x, y and z, or else of the temperature");
    if (is_of_other_unknown) return;
    if (const TomlValue* value = table_.find("value"))
      controls_.add_value(uniform(*value), 1, {}, origin_, equation, problem_);
    add({"", {equation}}, "equation");
  }

  /// Applies the table's `motion` and `load` to one of a reference point's two nodes.
  void drive(Index node, const char* motion, const char* load) {
    if (const TomlValue* given = table_.find(motion)) {
      if (given->items.size() != 3)
        refuse_at(given->place, "'{}' must be three values, of which any may be \"free\"", motion);
      SupportRule rule{origin_of(*given), fmt::format("the {} of line {}", motion, given->place.line)};
      for (int axis = 0; axis < 3; ++axis) {
        if (is_left_free(given->items[axis])) continue;
        rule.dofs.push_back(static_cast<std::int32_t>(3 * node + axis));
        rule.displacement[axis] = uniform(given->items[axis]);
      }
      problem_.supports.push_back(std::move(rule));
    }
    if (const TomlValue* given = table_.find(load)) {
      for (const TomlValue& item : given->items) uniform(item);
      problem_.loads.push_back({origin_of(*given),
                                LoadRule::Kind::force,
                                {.nodes = {static_cast<std::int32_t>(node)}},
                                vector_of(*given, problem_)});
    }
  }

  void read_coupling() {
    const bool is_rigid = table_.find("rigid") != nullptr;
    table_.allow_keys({is_rigid ? "rigid" : "distributing", "at", "displacement", "rotation", "force", "moment"});
    if (is_scalar_) return;
    if (problem_.base.material)
      refuse_at(table_.place, "a coupling holds for small rotations, so it cannot be used at large deformation");
    const TomlValue& on = table_.at(is_rigid ? "rigid" : "distributing");
    const std::vector<std::int32_t> nodes = used_nodes_of(on);
    std::vector<double> weights(nodes.size(), 1);
    if (selector_.kind_of(on) == Selector::Kind::faces) weights = area_shares(mesh_, selector_.faces(on), nodes);
    Point centre{};
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (std::size_t k = 0; k < nodes.size(); ++k) centre += weights[k] / total * position(mesh_, nodes[k]);
    if (const TomlValue* at = table_.find("at")) {
      const double middle = centre[2];
      centre = at->vector(problem_.base.plane != Plane::none);
      if (problem_.base.plane != Plane::none) centre[2] = middle;
    }
    const ReferencePoint reference{{centre[0], centre[1], centre[2]}, controls_.add(centre), controls_.add(centre)};
    try {
      add(is_rigid ? rigid_coupling(mesh_, nodes, reference) : distributing_coupling(mesh_, nodes, weights, reference),
          "coupling");
    } catch (const Error& error) {
      refuse_at(table_.place, "{}", error.what());
    }
    drive(reference.translation_node, "displacement", "force");
    drive(reference.rotation_node, "rotation", "moment");
  }

  const TomlValue& table_;
  const Mesh& mesh_;
  Selector& selector_;
  ControlNodes& controls_;
  Problem& problem_;
  RuleOrigin origin_;
  bool is_scalar_;
};

}  // namespace

void read_constraint_tables(const TomlValue& tables, const Mesh& mesh, Selector& selector, ControlNodes& controls,
                            Problem& problem) {
  for (const TomlValue& table : tables.each()) ConstraintReader(table, mesh, selector, controls, problem).read();
}

}  // namespace fempinn::detail
