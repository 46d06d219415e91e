#include <fempinn/parametric/outputs.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include <fempinn/core/sorted_set.hpp>
#include <fempinn/fem/recovery/nodal_stress.hpp>
#include <fempinn/fem/unit_tensor.hpp>

namespace fempinn::detail {
namespace {

using OutputReduction = OutputRule::Reduction;

bool reads_stress(const OutputRule& rule) { return rule.value.uses(variable::stress, variable::reaction); }

/// A solver holds a temperature as a displacement, and a flux as minus a stress. This gives the variable that it uses.
int solvers_variable(int variable) {
  if (variable < variable::temperature) return variable;
  if (variable == variable::temperature) return variable::displacement;
  return variable == variable::heat_reaction ? variable::reaction
                                             : variable::stress + gradient_slots[variable - variable::heat_flux];
}

/// Whether it is a mean or an integral by area or by volume.
bool is_by_measure(const OutputRule& rule) {
  return rule.on.nodes.empty() &&
         (rule.reduction == OutputReduction::mean || rule.reduction == OutputReduction::integral);
}

/// The positions in Mesh::elements of the selected faces and elements, or of the elements that lie among selected
/// nodes.
std::vector<std::int32_t> selected_corners(const Mesh& mesh, const Selection& on) {
  std::vector<std::int32_t> corners, elements = on.elements;
  for (const Face face : on.faces) {
    for (const int local : facet_of(mesh, face).nodes) corners.push_back(face / element_sides * mesh.width + local);
  }
  const std::vector<std::int32_t> nodes = sorted_set(on.nodes);
  const auto is_selected = [&](std::int32_t node) { return std::ranges::binary_search(nodes, node); };
  for (std::int32_t element = 0; element < mesh.element_count() && !nodes.empty(); ++element) {
    if (std::ranges::all_of(mesh.nodes_of(element), is_selected)) elements.push_back(element);
  }
  for (const std::int32_t element : elements) {
    for (int local = 0; local < std::ssize(mesh.nodes_of(element)); ++local)
      corners.push_back(element * mesh.width + local);
  }
  return corners;
}

}  // namespace

Outputs::Outputs(const Problem& problem)
    : problem_(problem),
      moved_(problem.shape ? std::optional(problem.base.mesh) : std::nullopt),
      unit_(shaped()),
      is_void_(problem.base.mesh.element_count()) {
  PointScope scope(problem.centre());
  for (const MaterialRule& rule : problem.materials) {
    for (const Index element : rule.elements) {
      if (uses_position(rule.young)) scope.set_position(centroid(problem.base.mesh, element));
      is_void_[element] = rule.young(scope.values()) == 0;
    }
  }
  for (const OutputRule& rule : problem.outputs) {
    Probe& probe = probes_.emplace_back(Probe{.rule = &rule, .stations = stations_of(rule), .weights = rule.weights});
    for (int variable = 0; variable < variable::invariants; ++variable) {
      if (rule.value.uses(variable, variable + 1)) probe.variables.push_back(variable);
    }
    if (rule.reduction == OutputReduction::at) continue;
    const std::size_t count = probe.stations.size();
    probe.weights.assign(count, rule.reduction == OutputReduction::mean ? 1 / static_cast<double>(count) : 1);
    probe.is_integrated = is_by_measure(rule) && (reads_stress(rule) || !rule.value.is_one_variable());
    if (is_by_measure(rule)) move_and_weigh(probe, scope);
  }
}

std::vector<Outputs::Station> Outputs::stations_of(const OutputRule& rule) const {
  const Mesh& mesh = problem_.base.mesh;
  const bool is_extreme = rule.reduction == OutputReduction::max || rule.reduction == OutputReduction::min;
  const bool needs_sides = reads_stress(rule) && (is_extreme || rule.reduction == OutputReduction::at);
  std::vector<std::int32_t> corners;
  if (needs_sides || rule.on.nodes.empty()) corners = selected_corners(mesh, rule.on);

  // The elements of one uniform material are on one side of a node, so one of them stands for all.
  std::vector<Index> kinds(mesh.element_count());
  for (Index k = 0; k < std::ssize(problem_.materials) && needs_sides; ++k) {
    const MaterialRule& material = problem_.materials[k];
    const bool varies = uses_position(material.young) || material.has_constant(uses_position);
    for (const Index element : material.elements) kinds[element] = varies ? -1 - element : k;
  }
  std::map<std::int32_t, std::map<Index, std::int32_t>> sides;
  for (const std::int32_t corner : corners)
    sides[mesh.elements[corner]].try_emplace(kinds[mesh.element_at(corner)], corner);

  std::vector<Station> stations;
  for (const std::int32_t node : rule.on.nodes) {
    if (!sides.contains(node)) {
      stations.push_back({node});
    } else if (!is_extreme) {
      stations.push_back({node, sides[node].begin()->second});
    }
  }
  if (rule.reduction == OutputReduction::at) return stations;
  for (const auto& [node, by_kind] : sides) {
    for (const auto& [kind, corner] : by_kind) stations.push_back({node, needs_sides ? corner : -1});
  }
  return stations;
}

/// A node's weight is the integral of its shape function, which is the force that a unit load gives it.
void Outputs::move_and_weigh(Probe& probe, PointScope& scope) {
  const OutputRule& rule = *probe.rule;
  for (const Station& station : probe.stations) {
    if (!moved_ || !problem_.shape) break;
    const Point as_read = position(problem_.base.mesh, station.node);
    std::copy_n((as_read + scope.at(as_read, problem_.shape->displacement)).values, 3,
                &moved_->nodes[3 * Index{station.node}]);
  }
  if (probe.is_integrated) return;
  double measure = 0;
  for (const Face face : rule.on.faces) measure += unit_.add_traction(face, {1, 0, 0});
  for (const Index element : rule.on.elements) measure += unit_.add_body_force(element, {1, 0, 0});
  if (rule.reduction != OutputReduction::mean) measure = 1;
  for (std::size_t k = 0; k < probe.stations.size(); ++k)
    probe.weights[k] = unit_.take(3 * Index{probe.stations[k].node}) / measure;
}

void Outputs::follow_shape(PointScope& scope) {
  if (!problem_.shape || !uses_parameters(problem_.shape->displacement)) return;
  for (Probe& probe : probes_) {
    if (is_by_measure(*probe.rule)) move_and_weigh(probe, scope);
  }
}

std::vector<std::string> Outputs::fields_of(const Problem& problem) {
  std::vector<std::string> fields{problem.base.unknown == Unknown::scalar ? "temperature" : "displacement"};
  const auto add = [&](const char* name, int first, int end) {
    const auto reads = [&](const OutputRule& rule) { return rule.value.uses(first, end); };
    if (std::ranges::any_of(problem.outputs, reads)) fields.emplace_back(name);
  };
  add("stress", variable::stress, variable::reaction);
  add("von_mises", variable::von_mises, variable::reaction);
  add("reaction", variable::reaction, variable::temperature);
  add("temperature", variable::temperature, variable::heat_flux);
  add("heat_flux", variable::heat_flux, variable::heat_reaction);
  add("heat_reaction", variable::heat_reaction, variable::invariants);
  return fields;
}

std::vector<std::int32_t> Outputs::nodes_for(int first, int end) const {
  std::vector<std::int32_t> nodes;
  for (const Probe& probe : probes_) {
    const auto is_in_range = [&](int variable) {
      return solvers_variable(variable) >= first && solvers_variable(variable) < end;
    };
    if (std::ranges::none_of(probe.variables, is_in_range)) continue;
    for (const Station& station : probe.stations) nodes.push_back(station.node);
  }
  return sorted_set(std::move(nodes));
}

std::vector<std::int32_t> Outputs::dofs_for(int first) const {
  std::vector<std::int32_t> dofs;
  for (int axis = 0; axis < 3; ++axis) {
    for (const std::int32_t node : nodes_for(first + axis, first + axis + 1)) dofs.push_back(3 * node + axis);
  }
  return dofs;
}

double Outputs::variable_at(const SampleResult& result, const SampleResult& heat, int variable, Station station) const {
  const Index node = station.node, corner = station.corner;
  if (variable >= variable::temperature) {
    const bool is_flux = variable >= variable::heat_flux && variable < variable::heat_reaction;
    const std::span field = is_flux                             ? result.heat_flux
                            : variable == variable::temperature ? result.temperature
                                                                : result.heat_reaction;
    if (field.empty()) return (is_flux ? -1 : 1) * variable_at(heat, heat, solvers_variable(variable), station);
    return is_flux ? field[3 * node + variable - variable::heat_flux] : field[node];
  }
  if (variable < variable::displacement) return problem_.base.mesh.nodes[3 * node + variable];
  if (variable < variable::stress) return result.displacement[3 * node + variable - variable::displacement];
  if (variable >= variable::reaction) return result.reaction[3 * node + variable - variable::reaction];
  if (corner >= 0 && is_void_[problem_.base.mesh.element_at(station.corner)]) return 0;
  const Index side = corner < 0 || result.corner_sides.empty() ? -1 : result.corner_sides[corner];
  if (side < 0) {
    return variable == variable::von_mises ? result.von_mises[node]
                                           : result.stress[6 * node + variable - variable::stress];
  }
  const double* s = &result.side_stress[6 * side];
  return variable == variable::von_mises ? std::sqrt(squared_von_mises({s[0], s[1], s[2], s[3], s[4], s[5]}))
                                         : s[variable - variable::stress];
}

double Outputs::integrate(const Probe& probe, const SampleResult& result, const SampleResult& heat,
                          std::span<double> variables) const {
  const OutputRule& rule = *probe.rule;
  const Mesh& mesh = shaped();
  std::array<NodeValues, variable::invariants> at_nodes;
  const auto gather = [&](std::int32_t element, int place, int local) {
    const Station station{mesh.nodes_of(element)[local], element * mesh.width + local};
    for (const int variable : probe.variables) at_nodes[variable][place] = variable_at(result, heat, variable, station);
  };
  double sum = 0, measure = 0;
  const auto add = [&](std::span<const double> shapes, double share) {
    for (const int variable : probe.variables)
      variables[variable] = std::inner_product(shapes.begin(), shapes.end(), at_nodes[variable].begin(), 0.0);
    sum += share * rule.value(variables);
    measure += share;
  };
  for (const Face face : rule.on.faces) {
    const Facet& facet = facet_of(mesh, face);
    for (int k = 0; k < std::ssize(facet.nodes); ++k) gather(face / element_sides, k, facet.nodes[k]);
    for (const Facet::Sample& sample : facet.samples)
      add(std::span(sample.values).first(facet.nodes.size()), norm(inward_normal(mesh, face, sample)));
  }
  for (const std::int32_t element : rule.on.elements) {
    const ElementNodes nodes(mesh, element);
    const Cell& cell = nodes.cell();
    for (int k = 0; k < cell.node_count(); ++k) gather(element, k, k);
    const auto add_point = [&](const Shapes& shapes, double weight) {
      add(std::span(shapes.values).first(cell.node_count()), weight * nodes.frame_at(shapes).jacobian);
    };
    if (cell.points().size() > 1) {
      for (const CellPoint& point : cell.points()) add_point(point, point.weight);
    } else {  // One point would miss the product of two linear fields.
      for (const RulePoint& point : cell.quadratic().definition().rule)
        add_point(cell.shapes_at(point.at), point.weight);
    }
  }
  return rule.reduction == OutputReduction::mean ? sum / measure : sum;
}

double Outputs::evaluate(const Probe& probe, const SampleResult& result, const SampleResult& heat,
                         std::span<double> variables) const {
  const OutputRule& rule = *probe.rule;
  if (probe.is_integrated) return integrate(probe, result, heat, variables);
  if (rule.reduction == OutputReduction::at) {
    for (const int variable : probe.variables) {
      variables[variable] = 0;
      for (std::size_t k = 0; k < probe.stations.size(); ++k)
        variables[variable] += probe.weights[k] * variable_at(result, heat, variable, probe.stations[k]);
    }
    return rule.value(variables);
  }
  double sum = 0, least = INFINITY, largest = -least;
  for (std::size_t k = 0; k < probe.stations.size(); ++k) {
    for (const int variable : probe.variables)
      variables[variable] = variable_at(result, heat, variable, probe.stations[k]);
    const double value = rule.value(variables);
    if (std::isnan(value)) return value;
    sum += probe.weights[k] * value;
    least = std::min(least, value);
    largest = std::max(largest, value);
  }
  return rule.reduction == OutputReduction::max ? largest : rule.reduction == OutputReduction::min ? least : sum;
}

void Outputs::evaluate(const SampleResult& result, PointScope& scope, std::span<double> values,
                       const SampleResult* heat) {
  for (std::size_t k = 0; k < probes_.size(); ++k)
    values[k] = evaluate(probes_[k], result, heat ? *heat : result, scope.values());
}

}  // namespace fempinn::detail
