#include <fempinn/parametric/sampled/submesh.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fempinn/case/problem/instances.hpp>
#include <fempinn/core/sorted_set.hpp>
#include <fempinn/fem/element_law.hpp>
#include <fempinn/parametric/points.hpp>

namespace fempinn::detail {

Submesh::Submesh(const Domain& domain, std::vector<std::int32_t> elements)
    : domain_(domain),
      elements_(sorted_set(std::move(elements))),
      as_read_{.width = domain.mesh.width},
      has_moving_nodes_(domain.problem.shape && uses_parameters(domain.problem.shape->displacement)),
      young_(elements_.size()),
      poisson_(elements_.size()),
      by_material_(elements_.size()) {
  const Mesh& whole = domain.mesh;
  if (std::ssize(elements_) == whole.element_count()) {
    nodes_.resize(whole.node_count());
    std::iota(nodes_.begin(), nodes_.end(), 0);
  } else {
    for (const Index element : elements_) std::ranges::copy(whole.nodes_of(element), std::back_inserter(nodes_));
    nodes_ = sorted_set(std::move(nodes_));
  }
  for (const Index node : nodes_) std::copy_n(&whole.nodes[3 * node], 3, std::back_inserter(as_read_.nodes));
  for (std::size_t k = 0; k < nodes_.size() && !domain.initial_temperature.empty(); ++k)
    initial_temperature_.push_back(domain.initial_temperature[nodes_[k]]);

  const Index first_edge = place_in(nodes_, domain.problem.base.mesh.node_count());
  edge_ends_.resize(nodes_.size() - first_edge);
  for (const Index element : elements_) {
    const Index own = as_read_.element_count();
    for (const Index node : whole.nodes_of(element)) as_read_.elements.push_back(place_in(nodes_, node));
    as_read_.elements.resize((own + 1) * whole.width, Mesh::no_node);
    if (!whole.element_kinds.empty()) as_read_.element_kinds.push_back(whole.element_kinds[element]);
    centroids_.push_back(centroid(whole, element));
    const auto nodes = as_read_.nodes_of(own);
    for (int k = 0; k < std::ssize(nodes); ++k) {
      const auto [a, b] = cell_of(whole, element).ends_of(k);
      if (nodes[k] >= first_edge) edge_ends_[nodes[k] - first_edge] = {nodes[a], nodes[b]};
    }
  }
  std::iota(by_material_.begin(), by_material_.end(), 0);
  std::ranges::stable_sort(by_material_, {}, [&](Index own) { return domain.materials[elements_[own]]; });
  find_pressed_faces();

  shaped_ = as_read_;
  if (!domain.laws.empty()) {
    laws_ = {.list = domain.laws, .moduli = young_};
    laws_.fields.resize(elements_.size() * laws_.field_count());
    for (const Index element : elements_) laws_.of_element.push_back(domain.materials[element]);
    // An element counts as anisotropic if it is so for random values of the parameters.
    Random random(0);
    PointScope some(uniform_point(domain.problem, random));
    evaluate_materials(some);
  }
  is_built_ = true;
  PointScope centre(domain.problem.centre());
  if (domain.problem.shape) move_nodes(centre);
  move_to(centre);
}

void Submesh::find_pressed_faces() {
  for (const LoadRule& rule : domain_.problem.loads) {
    if (!domain_.follows(rule) && !rule.film) continue;
    for (const Face face : domain_.solved_selection(rule.on).faces) {
      if (!std::ranges::binary_search(elements_, face / element_sides)) continue;
      const Face own = element_sides * place_in(elements_, face / element_sides) + face % element_sides;
      (rule.film ? films_ : pressings_).push_back({&rule, own});
      if (!rule.film) pressed_faces_.push_back(own);
    }
  }
  pressed_faces_ = sorted_set(std::move(pressed_faces_));
  pressures_.resize(pressed_faces_.size());
  if (!films_.empty()) film_.resize(element_sides * elements_.size());
}

/// The solver moves the user's nodes and then raises the mesh, so an edge that it adds a node to stays straight.
void Submesh::move_nodes(PointScope& scope) {
  const Index first_edge = users_nodes();
  for (Index node = 0; node < as_read_.node_count(); ++node) {
    Point moved = position(as_read_, node);
    if (node < first_edge) {
      moved += scope.at(moved, domain_.problem.shape->displacement);
    } else {
      const auto [a, b] = edge_ends_[node - first_edge];
      moved = 0.5 * (position(shaped_, a) + position(shaped_, b));
    }
    std::copy_n(moved.values, 3, &shaped_.nodes[3 * node]);
  }
}

void Submesh::interpolate(std::span<double> values) const {
  std::ranges::transform(edge_ends_, values.begin() + users_nodes(),
                         [&](const auto& ends) { return (values[ends[0]] + values[ends[1]]) / 2; });
}

bool Submesh::evaluate_materials(PointScope& scope) {
  const MaterialRule* latest = nullptr;
  bool varies = false;
  double young = 0, poisson = 0;
  for (const Index element : by_material_) {
    const MaterialRule& rule = domain_.problem.materials[domain_.materials[elements_[element]]];
    if (&rule != latest) varies = uses_position(rule.young) || rule.has_constant(uses_position);
    if (varies || &rule != latest) {
      scope.set_position(centroids_[element]);
      young = rule.young(scope.values());
      poisson = rule.poisson(scope.values());
      if (!(young > 0 && poisson > -1 && poisson < 0.5)) return false;
    }
    latest = &rule;
    young_[element] = young;
    poisson_[element] = poisson;
    if (laws_ && !evaluate_law(element, scope)) return false;
  }
  return true;
}

bool Submesh::evaluate_law(Index element, PointScope& scope) {
  const Index place = laws_.of_element[element], count = std::ssize(laws_.fields) / std::ssize(elements_);
  const std::span fields = std::span(laws_.fields).subspan(element * count, count);
  std::ranges::transform(domain_.problem.materials[place].fields, fields.begin(),
                         [&](const Expression& field) { return field(scope.values()); });
  const double temperature = initial_temperature_.empty() ? 0 : initial_temperature_[as_read_.nodes_of(element)[0]];
  const RestState& rest = rest_states_.of(laws_.list[place], fields, temperature);
  if (rest.fault || rest.modulus == 0) return false;
  young_[element] *= laws_.moduli[element] = rest.modulus;
  poisson_[element] = rest.poisson;
  const bool is_isotropic = rest.anisotropy[0] == 0;
  if (!is_built_ && !is_isotropic) anisotropy_.resize(tensor_entries * elements_.size());
  if (is_built_ ? !has_tensor(law(), element) : is_isotropic) return is_isotropic;
  std::ranges::copy(is_isotropic ? isotropic_tensor(law().unknown, rest.poisson) : rest.anisotropy,
                    &anisotropy_[tensor_entries * element]);
  return true;
}

bool Submesh::evaluate_films(PointScope& scope) {
  std::ranges::fill(film_, 0);
  for (const auto& [rule, face] : films_) {
    scope.set_position(face_centre(as_read_, face));
    film_[face] += rule->film.value()(scope.values());
  }
  return std::ranges::all_of(film_, [](double film) { return film >= 0 && std::isfinite(film); });
}

Point Submesh::position_on(Face face, const Facet::Sample& sample) const {
  const auto nodes = as_read_.nodes_of(face / element_sides);
  const Facet& facet = facet_of(as_read_, face);
  Point at{};
  for (std::size_t k = 0; k < facet.nodes.size(); ++k)
    at += sample.values[k] * position(as_read_, nodes[facet.nodes[k]]);
  return at;
}

double Submesh::mean_pressure(const Pressing& pressing, PointScope& scope) const {
  const Expression& pressure = pressing.rule->value[0];
  if (!uses_position(pressure)) return pressure(scope.values());
  double area = 0, total = 0;
  for (const Facet::Sample& sample : facet_of(shaped_, pressing.face).samples) {
    const double share = norm(inward_normal(shaped_, pressing.face, sample));
    scope.set_position(position_on(pressing.face, sample));
    area += share;
    total += share * pressure(scope.values());
  }
  return area > 0 ? total / area : 0;
}

bool Submesh::move_to(PointScope& scope) {
  if (has_moving_nodes_) move_nodes(scope);
  std::ranges::fill(pressures_, 0);
  for (const Pressing& pressing : pressings_)
    pressures_[place_in(pressed_faces_, pressing.face)] += mean_pressure(pressing, scope);
  return evaluate_films(scope) && evaluate_materials(scope);
}

}  // namespace fempinn::detail
