#include <fempinn/parametric/outputs.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fempinn/case/nodal_loads.hpp>

namespace fempinn::detail {

Outputs::Outputs(const Problem& problem, const Mesh& shaped) : mesh_(problem.base.mesh) {
  using Reduction = OutputRule::Reduction;
  for (const OutputRule& rule : problem.outputs) {
    Probe& probe = probes_.emplace_back(Probe{&rule, rule.on.nodes, rule.weights});
    for (int variable = 0; variable < variable::parameters; ++variable) {
      if (rule.value.uses(variable, variable + 1)) probe.variables.push_back(variable);
    }
    if (rule.reduction == Reduction::at) continue;
    probe.weights.assign(probe.nodes.size(), 1);
    if (probe.nodes.empty()) {
      // A node's weight is the integral of its shape function, which is the force that a unit load gives it.
      NodalLoads unit(shaped);
      std::vector<bool> is_selected(shaped.node_count());
      for (const Face face : rule.on.faces) unit.add_traction(face, {1, 0, 0});
      for (const Index element : rule.on.elements) {
        unit.add_body_force(element, {1, 0, 0});
        for (const Index node : shaped.nodes_of(element)) is_selected[node] = true;
      }
      for (std::int32_t node = 0; node < shaped.node_count(); ++node) {
        const double weight = unit.forces()[3 * Index{node}];
        if (weight == 0 && !is_selected[node]) continue;
        probe.nodes.push_back(node);
        probe.weights.push_back(rule.reduction == Reduction::sum ? 1 : weight);
      }
    }
    if (rule.reduction != Reduction::mean) continue;
    const double total = std::accumulate(probe.weights.begin(), probe.weights.end(), 0.0);
    for (double& weight : probe.weights) weight /= total;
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
  std::ranges::sort(nodes);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  return nodes;
}

double Outputs::variable_at(const SampleResult& result, int variable, Index node) const {
  if (variable < variable::displacement) return mesh_.nodes[3 * node + variable];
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
