#include <fempinn/case/problem/instances.hpp>

#include <algorithm>
#include <memory>
#include <numeric>

#include <fempinn/case/nodal_loads.hpp>
#include <fempinn/case/prepared_case.hpp>
#include <fempinn/case/quadratic_forces.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/wording.hpp>
#include <fempinn/fem/constraints/roles.hpp>
#include <fempinn/fem/hex8/locking.hpp>
#include <fempinn/mesh/quadratic_mesh.hpp>
#include <fempinn/mesh/topology.hpp>
#include <fempinn/mesh/touching/patch.hpp>

namespace fempinn::detail {
namespace {

/// Calls visit(element, young, poisson) with the constants at each element's centroid.
template <class Visit>
void for_each_material(const Problem& problem, std::span<const double> point, const Visit& visit) {
  PointScope scope(point);
  for (const MaterialRule& rule : problem.materials) {
    const bool varies = varies_by_element(rule.young) || varies_by_element(rule.poisson);
    double young = 0, poisson = 0;
    for (const std::int32_t element : rule.elements) {
      if (varies) scope.set_element(problem, element);
      if (varies || element == rule.elements.front()) {
        young = scope(rule.young, rule.origin);
        poisson = scope(rule.poisson, rule.origin);
        if (young < 0 && problem.base.unknown == Unknown::scalar) {
          refuse("{}: the conductivity must not be negative, but is {}", rule.origin.place, young);
        }
        check_elastic_constants(young, poisson, rule.origin.place);
      }
      visit(element, young, poisson);
    }
  }
}

ElementLaws laws_at(const Problem& problem, std::span<const double> point) {
  const Mesh& mesh = problem.base.mesh;
  ElementLaws laws{.of_element = std::vector<std::int32_t>(mesh.element_count())};
  for (const MaterialRule& rule : problem.materials) laws.list.push_back(rule.law.value());
  const Index count = laws.field_count();
  laws.fields.resize(count * mesh.element_count());
  PointScope scope(point);
  for (std::int32_t place = 0; place < std::ssize(laws.list); ++place) {
    const MaterialRule& rule = problem.materials[place];
    const bool varies = rule.has_constant(varies_by_element);
    for (const Index element : rule.elements) {
      if (varies) scope.set_element(problem, element);
      laws.of_element[element] = place;
      std::ranges::transform(rule.fields, laws.fields.begin() + count * element,
                             [&](const Expression& field) { return scope(field, rule.origin); });
    }
  }
  return laws;
}

void fill_temperature(const Problem& problem, std::span<const double> point, std::span<double> values) {
  std::ranges::copy(problem.base.initial_temperature, values.begin());
  PointScope scope(point);
  for (const TemperatureRule& rule : problem.temperatures) {
    for (const Index node : rule.nodes) {
      scope.set_position(position(problem.base.mesh, node));
      values[node] = scope(rule.value, rule.origin);
    }
  }
}

/// A constraint is made for the mesh as it was read, so a change of shape has to satisfy it too.
void check_constraints_fit(const Problem& problem, const Mesh& shaped) {
  const Mesh& mesh = problem.base.mesh;
  const std::vector<bool> is_used = used_nodes(mesh);
  const double allowed = 1e-6 * bounds(mesh).extent();
  for (const Constraint& constraint : problem.base.constraints) {
    for (const Equation& equation : constraint.equations) {
      double sum = 0;
      for (const auto& [dof, coefficient] : equation.terms) {
        if (!is_used[dof / 3]) continue;
        sum += coefficient * (shaped.nodes[dof] - mesh.nodes[dof]);
      }
      if (std::abs(sum) <= allowed) continue;
      refuse("{}: this change of shape moves the nodes of {}, which is made for the mesh as it was read",
             problem.shape->origin.place, constraint.name);
    }
  }
}

std::string load_note(const LoadRule& rule, const NodalLoads& loads, Unknown unknown) {
  constexpr std::array scalar_names{"flux", "", "heat", "source"};
  const auto& [nodes, faces, elements] = rule.on;
  const auto kind = static_cast<int>(rule.kind);
  std::string acts =
      fmt::format("the {} of line {} acts on {}",
                  rule.film                    ? "film"
                  : unknown == Unknown::scalar ? scalar_names[kind]
                                               : LoadRule::kind_names[kind],
                  rule.origin.line,
                  counted(std::ssize(nodes) + std::ssize(faces) + std::ssize(elements), !faces.empty()  ? "face"
                                                                                        : nodes.empty() ? "element"
                                                                                                        : "node"));
  if (rule.film) return acts;
  const double heat = std::accumulate(loads.forces().begin(), loads.forces().end(), 0.0);
  return acts + " and sums to " + (unknown == Unknown::scalar ? fmt::format("{:.7g}", heat) : loads.total());
}

void fill_prescribed(const Mesh& mesh, const Instance& instance, std::span<double> values) {
  std::ranges::fill(values, 0);
  std::vector<const SupportRule*> holders(values.size());
  PointScope scope(instance.point);
  for (const SupportRule& rule : instance.supports) {
    for (const std::int32_t dof : rule.dofs) {
      scope.set_position(position(mesh, dof / 3));
      const double value = scope(rule.displacement[dof % 3], rule.origin);
      if (holders[dof] && !instance.is_term && std::abs(value - values[dof]) > 1e-12 * std::abs(value)) {
        refuse("{}: supports conflict: this one moves node {} by {} along {}, and that of line {} by {}",
               rule.origin.place, mesh.node_name(dof / 3), value, "xyz"[dof % 3], holders[dof] -> origin.line,
               values[dof]);
      }
      values[dof] = value;
      holders[dof] = &rule;
    }
  }
}

/// The film coefficient of a load at the centre of a face, to which it moves the scope.
double film_on(const Mesh& as_read, Face face, const LoadRule& rule, PointScope& scope) {
  scope.set_position(face_centre(as_read, face));
  const double film = scope(rule.film.value(), rule.origin);
  if (film < 0) refuse("{}: the film coefficient must not be negative, but is {}", rule.origin.place, film);
  return film;
}

/// Turns loads into nodal forces on one shape of a mesh.
class LoadIntegrator {
 public:
  LoadIntegrator(const Problem& problem, const Mesh& shaped)
      : problem_(problem),
        unknown_(problem.base.unknown),
        follows_(problem.base.material),
        is_plane_(problem.base.plane != Plane::none),
        as_read_(&problem.base.mesh),
        generalised_(generalised_dofs(problem.base.mesh, problem.base.constraints)) {
    // The element may still be chosen, so loads are integrated for the quadratic cells that may be solved.
    is_raised_ = has_locking_cells(shaped);
    if (is_raised_) as_read_ = &raised_as_read_.emplace(quadratic_mesh(problem.base.mesh));
    if (problem.shape) shaped_ = is_raised_ ? quadratic_mesh(shaped) : shaped;
  }
  LoadIntegrator(const LoadIntegrator&) = delete;

  const Mesh& mesh() const { return shaped_ ? *shaped_ : *as_read_; }
  bool is_raised() const { return is_raised_; }
  bool follows(const LoadRule& rule) const { return follows_ && rule.kind == LoadRule::Kind::pressure; }

  /// With `notes`, it says what each load acts on, and what they all add up to.
  std::vector<SparseLoad> loads(const Instance& instance, std::vector<std::string>* notes = nullptr) const {
    std::vector<SparseLoad> each;
    NodalLoads sum(mesh());
    for (const LoadRule& rule : instance.loads) {
      const std::optional<LoadRule> solid = without_voids(rule, instance.point);
      const NodalLoads loads = integrate_load(solid ? *solid : rule, instance.point, *as_read_, mesh());
      const std::vector<double>& forces = loads.forces();
      auto& sparse = each.emplace_back(SparseLoad{follows(rule) ? &Case::pressure : &Case::forces, {}}).values;
      for (Index i = 0; i < std::ssize(forces); ++i) {
        const bool is_rounding = is_plane_ && i % 3 == 2 && rule.kind == LoadRule::Kind::pressure;
        if (forces[i] != 0 && !follows(rule) && !is_rounding) sparse.emplace_back(i, forces[i]);
        if (i % 3 == 0) sum.add_force(i / 3, {forces[i], forces[i + 1], forces[i + 2]});
      }
      if (follows(rule)) sparse = loads.pressures();
      const bool is_moment =
          rule.on.nodes.size() == 1 && std::ranges::binary_search(generalised_, 3 * Index{rule.on.nodes[0]});
      if (notes && !is_moment) notes->push_back(load_note(solid ? *solid : rule, loads, unknown_));
    }
    for (const Index dof : generalised_) sum.take(dof);
    if (notes && unknown_ == Unknown::displacement) notes->push_back("the total load is " + sum.total());
    return each;
  }

 private:
  /// A void has no weight, and gives off no heat. Absent if the load has none among its elements.
  std::optional<LoadRule> without_voids(const LoadRule& rule, std::span<const double> point) const {
    if (rule.on.elements.empty()) return std::nullopt;
    std::vector<bool> is_void(problem_.base.mesh.element_count());
    for_each_material(problem_, point, [&](Index element, double young, double) { is_void[element] = young == 0; });
    const auto is_left_out = [&](Index element) -> bool { return is_void[element]; };
    if (std::ranges::none_of(rule.on.elements, is_left_out)) return std::nullopt;
    LoadRule solid = rule;
    std::erase_if(solid.on.elements, is_left_out);
    if (solid.on.elements.empty()) refuse("{}: this load acts on voids alone", rule.origin.place);
    return solid;
  }

  const Problem& problem_;
  Unknown unknown_;
  bool follows_;
  bool is_plane_;
  bool is_raised_;
  const Mesh* as_read_;
  std::vector<Index> generalised_;
  std::optional<Mesh> raised_as_read_, shaped_;
};

void add_up(std::span<const SparseLoad> loads, SampleField Case::*field, std::span<double> sum) {
  std::ranges::fill(sum, 0);
  for (const SparseLoad& load : loads) {
    if (load.field != field) continue;
    for (const auto& [position, value] : load.values) sum[position] += value;
  }
}

/// Makes the fields of a case from its instances.
class CaseMaker {
 public:
  CaseMaker(const Problem& problem, std::vector<Instance> instances)
      : problem_(problem), instances_(std::make_shared<const std::vector<Instance>>(std::move(instances))) {}

  void set_materials(Case& made) const {
    made.poisson.resize(made.mesh.element_count());
    for_each_material(problem_, first().point, [&](Index element, double, double nu) { made.poisson[element] = nu; });
    if (problem_.has_laws()) made.laws = laws_at(problem_, first().point);
    const bool varies = !first().is_term && any(problem_.materials, &MaterialRule::young);
    made.young =
        field(made.mesh.element_count(), varies, [&problem = problem_](const Instance& at, std::span<double> values) {
          for_each_material(problem, at.point, [&](Index element, double young, double) { values[element] = young; });
        });
  }

  void set_temperatures(Case& made) const {
    made.temperature = field(made.mesh.node_count(), any(problem_.temperatures, &TemperatureRule::value),
                             [&problem = problem_](const Instance& at, std::span<double> values) {
                               fill_temperature(problem, at.point, values);
                             });
  }

  void set_films(Case& made) const {
    PointScope scope(first().point);
    for (const LoadRule& rule : problem_.loads) {
      if (!rule.film) continue;
      made.film.resize(element_sides * made.mesh.element_count());
      for (const Face face : rule.on.faces) made.film[face] += film_on(problem_.base.mesh, face, rule, scope);
    }
  }

  void set_supports(Case& made) const {
    made.fixed.assign(made.mesh.nodes.size(), 0);
    bool moves = false;
    for (const SupportRule& rule : problem_.supports) {
      made.supports.push_back({rule.name, {rule.dofs.begin(), rule.dofs.end()}});
      for (const std::int32_t dof : rule.dofs) made.fixed[dof] = 1;
      moves = moves || !std::ranges::all_of(rule.displacement, &Expression::is_zero);
    }
    if (!moves) return;
    made.prescribed =
        field(std::ssize(made.fixed), first().is_term || any(problem_.supports, &SupportRule::displacement),
              [&mesh = problem_.base.mesh](const Instance& at, std::span<double> values) {
                fill_prescribed(mesh, at, values);
              });
  }

  /// Returns the loads of the first instance.
  std::vector<SparseLoad> set_loads(const std::shared_ptr<const LoadIntegrator>& integrator, Case& made) const {
    std::vector<SparseLoad> loads = integrator->loads(first(), &made.notes);
    const auto set = [&](SampleField Case::*member, Index size) {
      if (instances_->size() > 1 && (first().is_term || any(problem_.loads, &LoadRule::value))) {
        made.*member = field(size, true, [=](const Instance& at, std::span<double> values) {
          add_up(integrator->loads(at), member, values);
        });
      } else {
        made.*member = field(size, false, [&](const Instance&, std::span<double> sum) { add_up(loads, member, sum); });
      }
    };
    set(&Case::forces, 3 * integrator->mesh().node_count());
    if (std::ranges::any_of(problem_.loads, [&](const LoadRule& rule) { return integrator->follows(rule); })) {
      set(&Case::pressure, element_sides * made.mesh.element_count());
    }
    return loads;
  }

  const Instance& first() const { return instances_->front(); }

 private:
  template <class Rule, class Value>
  static bool any(const std::vector<Rule>& rules, Value Rule::*member) {
    return std::ranges::any_of(rules, [&](const Rule& rule) { return uses_parameters(rule.*member); });
  }

  template <class Fill>
  SampleField field(Index size, bool varies, const Fill& fill) const {
    if (varies && instances_->size() > 1) {
      return {std::ssize(*instances_), size, [instances = instances_, fill](Index sample, std::span<double> values) {
                fill((*instances)[sample], values);
              }};
    }
    std::vector<double> values(size);
    fill(first(), values);
    return SampleField(std::move(values));
  }

  const Problem& problem_;
  std::shared_ptr<const std::vector<Instance>> instances_;
};

}  // namespace

void check_elastic_constants(double young, double poisson, const std::string& place) {
  if (young < 0) refuse("{}: Young's modulus must not be negative, but is {}", place, young);
  if (poisson <= -1 || poisson >= 0.5) {
    refuse("{}: Poisson's ratio must be above -1 and below 0.5, but is {}", place, poisson);
  }
}

Point face_centre(const Mesh& mesh, Face face) {
  const FaceNodes nodes(mesh, face);
  Point sum{};
  for (const Index node : nodes) sum += position(mesh, node);
  return 1 / static_cast<double>(std::ranges::distance(nodes)) * sum;
}

NodalLoads integrate_load(const LoadRule& rule, std::span<const double> point, const Mesh& as_read,
                          const Mesh& shaped) {
  PointScope scope(point);
  double film = 1;
  const auto value_at = [&](const Point& at) {
    scope.set_position(at);
    return film * scope(rule.value, rule.origin);
  };
  const bool varies = std::ranges::any_of(rule.value, uses_position);
  const Point uniform = varies ? Point{} : value_at({});
  const LoadField field{as_read, value_at};
  NodalLoads loads(shaped);
  double measure = 0;
  for (const Face face : rule.on.faces) {
    if (rule.film) film = film_on(as_read, face, rule, scope);
    if (rule.kind != LoadRule::Kind::pressure) {
      measure += varies ? loads.add_traction(face, field) : loads.add_traction(face, film * uniform);
    } else if (varies) {
      loads.add_pressure(face, field);
    } else {
      loads.add_pressure(face, uniform[0]);
    }
  }
  if (measure == 0 && !rule.on.faces.empty() && rule.kind != LoadRule::Kind::pressure) {
    refuse("{}: these faces have no area", rule.origin.place);
  }
  for (const std::int32_t element : rule.on.elements) {
    measure += varies ? loads.add_body_force(element, field) : loads.add_body_force(element, uniform);
  }
  for (const std::int32_t node : rule.on.nodes) {
    loads.add_force(node, 1 / static_cast<double>(rule.on.nodes.size()) * uniform);
  }
  if (rule.kind == LoadRule::Kind::force && rule.on.nodes.empty()) loads.scale(1 / measure);
  return loads;
}

Mesh shaped_mesh(const Problem& problem, std::span<const double> point) {
  Mesh mesh = problem.base.mesh;
  if (!problem.shape) return mesh;
  PointScope scope(point);
  for (Index node = 0; node < mesh.node_count(); ++node) {
    scope.set_position(position(mesh, node));
    const Point move = scope(problem.shape->displacement, problem.shape->origin);
    for (int axis = 0; axis < 3; ++axis) mesh.nodes[3 * node + axis] += move[axis];
  }
  validate(mesh, problem.shape->origin.place + ": after this change of shape");
  if (!problem.base.constraints.empty()) check_constraints_fit(problem, mesh);
  return mesh;
}

Case case_at(const Problem& problem, std::span<const double> point, const std::string& called) try {
  return case_of(problem, {Instance::of(problem, point)});
} catch (const Error& error) {
  if (point.empty()) throw;
  fail(error.failure(), "{} ({}): {}", called, problem.text_of(point), error.what());
}

Case case_of(const Problem& problem, std::vector<Instance> instances,
             const std::function<void(std::vector<SparseLoad>, Case&)>& vary) {
  const CaseMaker maker(problem, std::move(instances));
  Case made = problem.base;
  if (problem.shape) made.mesh = shaped_mesh(problem, maker.first().point);
  if (!problem.materials.empty()) maker.set_materials(made);
  if (!problem.supports.empty()) maker.set_supports(made);
  if (!problem.temperatures.empty()) maker.set_temperatures(made);
  maker.set_films(made);
  if (problem.heat)
    made.heat =
        std::make_shared<const Case>(case_of(*problem.heat, {Instance::of(*problem.heat, maker.first().point)}));
  if (made.heat) made.notes.insert(made.notes.end(), made.heat->notes.begin(), made.heat->notes.end());
  const auto integrator = problem.loads.empty() ? nullptr : std::make_shared<const LoadIntegrator>(problem, made.mesh);
  std::vector<SparseLoad> loads;
  if (integrator) loads = maker.set_loads(integrator, made);
  if (vary) vary(std::move(loads), made);
  if (integrator && integrator->is_raised()) adopt_quadratic_forces(made, integrator->mesh());
  prepare(made, [&](Index law) { return problem.materials[law].origin.place; });
  return made;
}

}  // namespace fempinn::detail
