#include <fempinn/parametric/outputs.hpp>

#include <algorithm>
#include <cmath>

#include <fempinn/core/sorted_set.hpp>

namespace fempinn::detail {
namespace {

std::vector<std::int32_t> selected_nodes(const Mesh& mesh, const Selection& on) {
  std::vector<std::int32_t> nodes;
  for (const Face face : on.faces) {
    for (const int local : facet_of(mesh, face).nodes) nodes.push_back(mesh.nodes_of(face / element_sides)[local]);
  }
  for (const Index element : on.elements) std::ranges::copy(mesh.nodes_of(element), std::back_inserter(nodes));
  return sorted_set(std::move(nodes));
}

}  // namespace

Outputs::Outputs(const Problem& problem, const Mesh& shaped) : problem_(problem) {
  NodalLoads unit(shaped);
  for (const OutputRule& rule : problem.outputs) {
    Probe& probe = probes_.emplace_back(Probe{&rule, rule.on.nodes, rule.weights});
    for (int variable = 0; variable < variable::parameters; ++variable) {
      if (rule.value.uses(variable, variable + 1)) probe.variables.push_back(variable);
    }
    if (rule.reduction == OutputRule::Reduction::at) continue;
    if (probe.nodes.empty()) probe.nodes = selected_nodes(shaped, rule.on);
    const bool is_mean = rule.reduction == OutputRule::Reduction::mean;
    probe.weights.assign(probe.nodes.size(), is_mean ? 1 / static_cast<double>(probe.nodes.size()) : 1);
    if (is_weighted(rule)) weigh(probe, unit);
  }
}

bool Outputs::is_weighted(const OutputRule& rule) {
  using Reduction = OutputRule::Reduction;
  return rule.on.nodes.empty() && (rule.reduction == Reduction::mean || rule.reduction == Reduction::integral);
}

/// A node's weight is the integral of its shape function, which is the force that a unit load gives it.
void Outputs::weigh(Probe& probe, NodalLoads& unit) {
  const OutputRule& rule = *probe.rule;
  double measure = 0;
  for (const Face face : rule.on.faces) measure += unit.add_traction(face, {1, 0, 0});
  for (const Index element : rule.on.elements) measure += unit.add_body_force(element, {1, 0, 0});
  if (rule.reduction != OutputRule::Reduction::mean) measure = 1;
  for (std::size_t k = 0; k < probe.nodes.size(); ++k)
    probe.weights[k] = unit.take(3 * Index{probe.nodes[k]}) / measure;
}

void Outputs::follow_shape(PointScope& scope) {
  if (!problem_.shape || !uses_parameters(problem_.shape->displacement)) return;
  const Mesh& as_read = problem_.base.mesh;
  if (!moved_) moved_ = std::make_unique<MovedMesh>(as_read);
  for (Probe& probe : probes_) {
    if (!is_weighted(*probe.rule)) continue;
    for (const Index node : probe.nodes) {
      const Point moved = position(as_read, node) + scope.at(position(as_read, node), problem_.shape->displacement);
      std::copy_n(moved.values, 3, &moved_->mesh.nodes[3 * node]);
    }
    weigh(probe, moved_->unit);
  }
}

std::vector<std::string> Outputs::fields_of(const Problem& problem) {
  std::vector<std::string> fields{"displacement"};
  const auto add = [&](const char* name, int first, int end) {
    const auto reads = [&](const OutputRule& rule) { return rule.value.uses(first, end); };
    if (std::ranges::any_of(problem.outputs, reads)) fields.emplace_back(name);
  };
  add("stress", variable::stress, variable::von_mises);
  add("von_mises", variable::von_mises, variable::reaction);
  add("reaction", variable::reaction, variable::parameters);
  return fields;
}

std::vector<std::int32_t> Outputs::nodes_for(int first, int end) const {
  std::vector<std::int32_t> nodes;
  for (const Probe& probe : probes_) {
    if (probe.rule->value.uses(first, end)) nodes.insert(nodes.end(), probe.nodes.begin(), probe.nodes.end());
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

double Outputs::variable_at(const SampleResult& result, int variable, Index node) const {
  if (variable < variable::displacement) return problem_.base.mesh.nodes[3 * node + variable];
  if (variable < variable::stress) return result.displacement[3 * node + variable - variable::displacement];
  if (variable < variable::von_mises) return result.stress[6 * node + variable - variable::stress];
  if (variable == variable::von_mises) return result.von_mises[node];
  return result.reaction[3 * node + variable - variable::reaction];
}

double Outputs::evaluate(const Probe& probe, const SampleResult& result, std::span<double> variables) const {
  using Reduction = OutputRule::Reduction;
  const OutputRule& rule = *probe.rule;
  if (rule.reduction == Reduction::at) {
    for (const int variable : probe.variables) {
      variables[variable] = 0;
      for (std::size_t k = 0; k < probe.nodes.size(); ++k) {
        variables[variable] += probe.weights[k] * variable_at(result, variable, probe.nodes[k]);
      }
    }
    return rule.value(variables);
  }
  double sum = 0, least = INFINITY, largest = -least;
  for (std::size_t k = 0; k < probe.nodes.size(); ++k) {
    for (const int variable : probe.variables) variables[variable] = variable_at(result, variable, probe.nodes[k]);
    const double value = rule.value(variables);
    if (std::isnan(value)) return value;
    sum += probe.weights[k] * value;
    least = std::min(least, value);
    largest = std::max(largest, value);
  }
  return rule.reduction == Reduction::max ? largest : rule.reduction == Reduction::min ? least : sum;
}

void Outputs::evaluate(const SampleResult& result, PointScope& scope, std::span<double> values) const {
  for (std::size_t k = 0; k < probes_.size(); ++k) values[k] = evaluate(probes_[k], result, scope.values());
}

}  // namespace fempinn::detail
