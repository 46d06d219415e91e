#include <fempinn/case/prepared_case.hpp>

#include <cmath>
#include <numeric>

#include <fempinn/core/fail.hpp>
#include <fempinn/fem/film.hpp>
#include <fempinn/physics/laws/isotropic_elasticity.hpp>
#include <fempinn/physics/rest_state.hpp>

namespace fempinn::detail {
namespace {

template <class Test>
bool any_law(const Case& problem, const Test& test) {
  return std::ranges::any_of(problem.laws.list, [&](const Law& law) { return test(formulas_of(law)); });
}

bool has_kinematics(const Case& problem, Kinematics kinematics) {
  return any_law(problem, [&](const LawFormulas& law) { return law.declaration.kinematics == kinematics; });
}

bool has_values(const Case& problem) {
  return std::ranges::any_of(problem.constraints, [](const Constraint& constraint) {
    return std::ranges::any_of(constraint.equations, [](const Equation& equation) { return equation.value != 0; });
  });
}

SampleField widened(const SampleField& field, Index nodes, double idle) {
  if (field.size() != nodes) return field;
  return {field.samples(), 3 * nodes, [field, nodes, idle](Index sample, std::span<double> values) {
            field.read(sample, values.first(nodes));
            for (Index node = nodes; node-- > 0;)
              std::ranges::copy(std::array{values[node], idle, idle}, &values[3 * node]);
          }};
}

template <class Operation>
SampleField by_element(const SampleField& field, const std::vector<double>& others, Operation operation) {
  return {field.samples(), field.size(), [=](Index sample, std::span<double> values) {
            field.read(sample, values);
            std::ranges::transform(values, others, values.begin(), operation);
          }};
}

void widen_scalar(Case& problem) {
  const Index nodes = problem.mesh.node_count();
  std::vector<std::uint8_t>& fixed = problem.fixed;
  if (fixed.empty()) fixed.resize(nodes);
  if (std::ssize(fixed) == nodes) {
    fixed.resize(3 * nodes);
    for (Index node = nodes; node-- > 0;)
      std::ranges::copy(std::array<std::uint8_t, 3>{fixed[node], 0, 0}, &fixed[3 * node]);
  }
  problem.prescribed = widened(problem.prescribed, nodes, 0);
  problem.forces = widened(problem.forces, nodes, 0);
  problem.observed_displacement = widened(problem.observed_displacement, nodes, std::nan(""));
  problem.poisson.assign(problem.mesh.element_count(), 0);
}

/// Where Newton's method starts for a scalar: the mean of the prescribed values or, with none, the one at which the
/// films would carry off all sources.
double typical_scalar(const Case& problem) {
  std::vector<double> values(problem.mesh.nodes.size());
  const auto sum_of = [&](const SampleField& field) {
    if (field.size() != std::ssize(values)) return 0.0;
    field.read(0, values);
    return std::accumulate(values.begin(), values.end(), 0.0);
  };
  const auto held = static_cast<double>(std::ssize(problem.fixed) - std::ranges::count(problem.fixed, 0));
  if (held > 0) return sum_of(problem.prescribed) / held;
  double conductance = 0;
  for (Index element = 0; element < std::ssize(problem.film) / element_sides; ++element) {
    visit_film_entries(problem.mesh, problem.film, element, [&](int, int, double value) { conductance += value; });
  }
  return conductance > 0 ? sum_of(problem.forces) / conductance : 0;
}

void check_film(const Case& problem) {
  if (problem.film.empty()) return;
  if (problem.unknown != Unknown::scalar && !has_kinematics(problem, Kinematics::scalar))
    refuse("{}: a film needs a scalar unknown", problem.name);
  if (std::ssize(problem.film) != element_sides * problem.mesh.element_count()) {
    refuse("{}: the film has {} values, and needs 6 for each element", problem.name, problem.film.size());
  }
  for (const Face face : filmed_faces(problem.film)) {
    if (problem.film[face] > 0 && std::isfinite(problem.film[face]) && has_face(problem.mesh, face)) continue;
    refuse(
        "{}: the film coefficient is {} on face S{} of element {}; it must be finite and not negative, on a face that "
        "the element has",
        problem.name, problem.film[face], face % element_sides + 1, problem.mesh.element_name(face / element_sides));
  }
}

void complete_law_tables(Case& problem) {
  ElementLaws& laws = problem.laws;
  const Index elements = problem.mesh.element_count(), count = laws.field_count();
  if (laws.of_element.empty() && laws.list.size() == 1) laws.of_element.resize(elements);
  const auto is_listed = [&](std::int32_t place) { return place >= 0 && place < std::ssize(laws.list); };
  if (std::ssize(laws.of_element) != elements || !std::ranges::all_of(laws.of_element, is_listed)) {
    refuse("{}: each of the {} elements needs the place of one of the {} laws", problem.name, elements,
           laws.list.size());
  }
  if (std::ssize(laws.fields) != count && std::ssize(laws.fields) != count * elements) {
    refuse("{}: the laws need {} fields, for all elements or for each, but {} values are given", problem.name, count,
           laws.fields.size());
  }
  for (Index k = std::ssize(laws.fields); k < count * elements; ++k) laws.fields.push_back(laws.fields[k - count]);
}

void unify_kinematics(Case& problem, const std::function<std::string(Index)>& place_of) {
  const bool is_finite = has_kinematics(problem, Kinematics::finite_strain);
  for (Index k = 0; k < std::ssize(problem.laws.list); ++k) {
    Law& law = problem.laws.list[k];
    try {
      if ((law.kinematics() == Kinematics::scalar) != (problem.unknown == Unknown::scalar)) {
        refuse("the laws of one case must all be for a scalar, or all for a displacement");
      }
      if (is_finite && law.kinematics() != Kinematics::finite_strain) law = at_finite_strain(law);
      const bool is_thin = problem.plane == Plane::stress && problem.unknown == Unknown::displacement;
      if (is_thin && !formulas_of(law).is_plane_stress) law = in_plane_stress(law);
    } catch (const Error& error) {
      refuse("{}: {}", place_of(k), error.what());
    }
  }
  problem.material = is_finite ? std::optional(Material(Internal(), problem.laws.list[0])) : std::nullopt;
}

void find_rest_states(Case& problem, const std::function<std::string(Index)>& place_of) {
  ElementLaws& laws = problem.laws;
  const Mesh& mesh = problem.mesh;
  const Index count = laws.field_count();
  problem.poisson.resize(mesh.element_count());
  problem.anisotropy.clear();
  RestStates states;
  for (Index element = 0; element < mesh.element_count(); ++element) {
    const Law& law = laws.list[laws.of_element[element]];
    const double temperature =
        problem.initial_temperature.empty() ? 0 : problem.initial_temperature[mesh.nodes_of(element)[0]];
    const RestState& rest = states.of(law, std::span(laws.fields).subspan(element * count), temperature);
    if (rest.fault) {
      refuse("{}: in element {}, the law '{}' {}", place_of(laws.of_element[element]), mesh.element_name(element),
             law.name(), rest.fault);
    }
    laws.moduli.push_back(rest.modulus);
    problem.poisson[element] = rest.poisson;
    if (rest.anisotropy[0] == 0) continue;
    problem.anisotropy.resize(tensor_entries * mesh.element_count());
    std::ranges::copy(rest.anisotropy, &problem.anisotropy[tensor_entries * element]);
  }
  if (problem.young && problem.young.size() != mesh.element_count()) return;
  problem.young = problem.young ? by_element(problem.young, laws.moduli, std::multiplies()) : SampleField(laws.moduli);
}

/// Hooke's law for a modulus of one, which the case's own moduli then scale.
void adopt_hookes_law(Case& problem) {
  if (problem.material)
    refuse("{}: plane stress needs a small-strain law; use plane strain, or a mesh of solids", problem.name);
  if (std::ssize(problem.poisson) != problem.mesh.element_count() ||
      problem.young.size() != std::ssize(problem.poisson))
    return;
  problem.laws.list = {laws::IsotropicElasticity{}};
  for (const double poisson : problem.poisson) problem.laws.fields.insert(problem.laws.fields.end(), {1, poisson});
}

}  // namespace

bool is_prepared(const Case& problem) {
  const auto nested = [](const std::shared_ptr<const Case>& other) { return !other || is_prepared(*other); };
  const auto is_wide = [&](const SampleField& field) { return field.size() != problem.mesh.node_count(); };
  const bool has_axes = problem.unknown == Unknown::scalar
                            ? problem.fixed.size() == problem.mesh.nodes.size() && !problem.poisson.empty() &&
                                  is_wide(problem.forces) && is_wide(problem.prescribed) &&
                                  is_wide(problem.observed_displacement)
                            : problem.plane != Plane::stress || problem.laws || !problem.young;
  return has_axes && (!problem.laws || !problem.laws.moduli.empty()) && (problem.prescribed || !has_values(problem)) &&
         (problem.constraints.empty() || !problem.fixed.empty()) && nested(problem.heat) &&
         std::ranges::all_of(problem.earlier_steps, nested);
}

void prepare(Case& problem, const std::function<std::string(Index)>& given_place) {
  check_film(problem);
  if (!problem.initial_temperature.empty() && std::ssize(problem.initial_temperature) != problem.mesh.node_count()) {
    refuse("{}: there are {} initial temperatures for {} nodes", problem.name, problem.initial_temperature.size(),
           problem.mesh.node_count());
  }
  if (is_prepared(problem)) return;
  validate(problem.mesh, problem.name);
  const std::function<std::string(Index)> place_of = given_place ? given_place : [&](Index) { return problem.name; };
  if (has_kinematics(problem, Kinematics::scalar)) problem.unknown = Unknown::scalar;
  if (problem.unknown == Unknown::scalar) widen_scalar(problem);
  if (!problem.constraints.empty() && problem.fixed.empty()) problem.fixed.resize(problem.mesh.nodes.size());
  if (!problem.prescribed && has_values(problem))
    problem.prescribed = SampleField(std::vector<double>(problem.mesh.nodes.size()));

  if (problem.plane == Plane::stress && problem.unknown == Unknown::displacement && !problem.laws && problem.young)
    adopt_hookes_law(problem);
  if (problem.laws && problem.laws.moduli.empty()) {
    complete_law_tables(problem);
    unify_kinematics(problem, place_of);
    if (problem.unknown == Unknown::scalar && is_incremental(problem) && problem.initial_temperature.empty()) {
      problem.initial_temperature.assign(problem.mesh.node_count(), typical_scalar(problem));
    }
    find_rest_states(problem, place_of);
  }
  const auto prepare_nested = [](std::shared_ptr<const Case>& other) {
    if (!other || is_prepared(*other)) return;
    Case own = *other;
    prepare(own);
    other = std::make_shared<const Case>(std::move(own));
  };
  prepare_nested(problem.heat);
  std::ranges::for_each(problem.earlier_steps, prepare_nested);
}

SampleField given_young(const Case& problem) {
  if (!problem.laws) return problem.young;
  return by_element(problem.young, problem.laws.moduli,
                    [](double young, double modulus) { return modulus > 0 ? young / modulus : 0; });
}

SampleField first_axis_of(const SampleField& field) {
  if (!field) return {};
  return {field.samples(), field.size() / 3,
          [field, all = std::vector<double>(field.size())](Index sample, std::span<double> values) mutable {
            field.read(sample, all);
            for (std::size_t node = 0; node < values.size(); ++node) values[node] = all[3 * node];
          }};
}

bool is_incremental(const Case& problem) {
  return !problem.material && any_law(problem, [](const LawFormulas& law) { return !law.is_linear; });
}

bool has_state(const Case& problem) {
  return any_law(problem, [](const LawFormulas& law) { return !law.declaration.state.empty(); });
}

bool has_thermal_strain(const Case& problem) {
  return problem.unknown == Unknown::displacement &&
         any_law(problem, [](const LawFormulas& law) { return law.uses_temperature(); });
}

bool has_stages(const Case& problem) {
  return problem.heat || !problem.earlier_steps.empty() || !problem.settings.load_factors.empty();
}

std::vector<double> further_physics(const Case& problem) {
  std::vector<double> values;
  const auto add = [&](const auto& more) { values.insert(values.end(), more.begin(), more.end()); };
  for (const Law& law : problem.laws.list) add(packed_law(law));
  add(problem.laws.of_element);
  add(problem.material || is_incremental(problem) || has_thermal_strain(problem) ? problem.laws.fields
                                                                                 : problem.anisotropy);
  add(problem.film);
  add(problem.initial_temperature);
  for (const Constraint& constraint : problem.constraints) {
    for (const Equation& equation : constraint.equations) {
      for (const auto& [dof, coefficient] : equation.terms) add(std::array{static_cast<double>(dof), coefficient});
      values.push_back(equation.value);
    }
  }
  if (problem.unknown == Unknown::scalar || problem.plane != Plane::none) {
    add(std::array{static_cast<double>(problem.unknown), static_cast<double>(problem.plane)});
  }
  return values;
}

}  // namespace fempinn::detail
