#include <fempinn/train/formulation.hpp>

#include <fempinn/case/prepared_case.hpp>
#include <fempinn/core/fail.hpp>

namespace fempinn::detail {

NetworkOptions network_options(const Model& model, Index inputs, Index outputs) {
  const Settings& settings = model.settings;
  if (!settings.network || !settings.channels || !settings.depth) refuse("the model does not say what network it has");
  return {.kind = *settings.network,
          .inputs = inputs,
          .outputs = outputs,
          .channels = *settings.channels,
          .depth = *settings.depth};
}

std::span<const double> model_array(const Model& model, std::string_view name, Index size) {
  const auto found = model.arrays.find(std::string(name));
  if (found == model.arrays.end()) refuse("the model has no array '{}'", name);
  const std::vector<double>& values = found->second.values;
  if (size >= 0 && static_cast<Index>(values.size()) != size) {
    refuse("the model's array '{}' has {} values, and its mesh and settings call for {}", name, values.size(), size);
  }
  return values;
}

void keep_body(const Case& problem, Model& model) {
  if (!problem.fixed.empty()) {
    model.arrays["reference/fixed"] = {{problem.mesh.node_count(), 3}, {problem.fixed.begin(), problem.fixed.end()}};
  }
  if (model.settings.formulation == Formulation::equilibrium) return;
  model.arrays["reference/poisson"] = {{problem.mesh.element_count()}, problem.poisson};
  if (problem.material) model.material = problem.material->name();
  if (std::vector<double> physics = further_physics(problem); !physics.empty()) {
    model.arrays[further_physics_array] = {{std::ssize(physics)}, std::move(physics)};
  }
}

void check_further_physics(const Case& problem, const Model& model) {
  const auto stored = model.arrays.find(further_physics_array);
  const std::vector<double> own = further_physics(problem);
  const auto agree = [](double a, double b) {
    return std::abs(a - b) <= 1e-6 * std::max(std::abs(a), std::abs(b)) + 1e-14;
  };
  if (stored == model.arrays.end() ? own.empty() : std::ranges::equal(own, stored->second.values, agree)) return;
  refuse("{}: the laws, films or constraints are not those that the model was trained with", problem.name);
}

Index input_channels(const Model& model) {
  const auto scaling = model.arrays.find("input_scaling");
  return scaling == model.arrays.end() ? 0 : std::ssize(scaling->second.values) / 2;
}

void save_weights(const Parameters& parameters, Model& model) {
  for (const Variable& weight : parameters.all()) {
    model.arrays["weights/" + weight.name()] = {weight.shape(), weight.values()};
  }
}

void load_weights(const Model& model, const Parameters& parameters) {
  for (const Variable& weight : parameters.all()) {
    weight.write(model_array(model, "weights/" + weight.name(), weight.shape().size()));
  }
}

}  // namespace fempinn::detail
