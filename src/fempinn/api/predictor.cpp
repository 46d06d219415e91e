// The formulations predict for cases, so this gives them a case of one sample that reads the caller's latest arrays.
#include <fempinn/api/predictor.hpp>

#include <algorithm>
#include <cmath>

#include <fempinn/api/checks.hpp>
#include <fempinn/api/device.hpp>
#include <fempinn/case/value_check.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/float_environment.hpp>
#include <fempinn/mesh/faces.hpp>
#include <fempinn/solve/budget.hpp>
#include <fempinn/solve/results/reports.hpp>
#include <fempinn/train/inference.hpp>
#include <fempinn/train/mapping/users_results.hpp>

namespace fempinn {
namespace {

using detail::Quantity;
using detail::refuse;

std::optional<Material> material_of(const Model& model, const std::optional<Material>& given) {
  if (given && given->name() != model.material) {
    refuse("the model was trained with the material '{}', and not with '{}'", model.material, given->name());
  }
  return given ? given : Material::named(model.material, "the model's material has to be given in the options");
}

SampleField field_over(const std::span<const double>& latest, Index size, double absent) {
  return {1, size, [&latest, absent](Index, std::span<double> values) {
            if (latest.empty()) std::fill(values.begin(), values.end(), absent);
            std::copy(latest.begin(), latest.end(), values.begin());
          }};
}

/// [E, 6]: 1 on the faces that had a pressure in training. It is empty if none had.
std::vector<double> pressed_in_training(const Model& model) {
  if (!model.arrays.contains("reference/pressed_faces")) return {};
  std::vector<double> marks(detail::element_sides * model.mesh.element_count());
  const detail::CaseMap map = detail::CaseMap::of(model);
  const std::size_t solved_faces = map.elements.empty() ? marks.size() : detail::element_sides * map.elements.size();
  for (const double stored : detail::model_array(model, "reference/pressed_faces", -1)) {
    if (!(stored >= 0 && stored < static_cast<double>(solved_faces))) refuse("the model's mesh has no face {}", stored);
    const auto face = static_cast<Index>(stored);
    marks[detail::element_sides * map.element_for(face / detail::element_sides) + face % detail::element_sides] = 1;
  }
  return marks;
}

Case case_over(const SampleData& latest, const Model& model, const PredictorOptions& options) {
  if (!model.settings.formulation) refuse("the model is empty: it does not say what formulation it has");
  if (model.arrays.contains(detail::further_physics_array)) {
    refuse("a Predictor takes no model that has laws, a scalar unknown or constraints; `predict` does, with its case");
  }
  const Index nodes = model.mesh.node_count();
  const Index elements = model.mesh.element_count();
  Case problem{.name = "the model", .mesh = model.mesh};
  problem.settings = {.device = options.device,
                      .tf32 = options.tf32,
                      .threads = options.threads,
                      .precision = model.settings.precision};
  problem.forces = field_over(latest.forces, 3 * nodes, 0);
  const bool is_elastic = model.settings.formulation != Formulation::equilibrium;
  if (is_elastic || model.arrays.contains("reference/fixed")) {
    problem.fixed = detail::CaseMap::of(model).users_supports(model);
  }
  if (is_elastic) {
    const std::span poisson = detail::model_array(model, "reference/poisson", elements);
    problem.poisson.assign(poisson.begin(), poisson.end());
    problem.young = field_over(latest.young, elements, 1);
    problem.prescribed = field_over(latest.prescribed, 3 * nodes, 0);
    problem.material = material_of(model, options.material);
    if (!latest.pressure.empty()) problem.pressure = field_over(latest.pressure, std::ssize(latest.pressure), 0);
  } else if (const Index channels = detail::input_channels(model)) {
    problem.inputs = field_over(latest.inputs, channels * nodes, 0);
  }
  detail::check_for_predicting(model, problem, {});
  return problem;
}

}  // namespace

struct Predictor::State final : ResultSink {
  State(Model trained, const PredictorOptions& options, const Resources& resources)
      : model(std::move(trained)),
        observer{.warning = options.warning},
        pressed(pressed_in_training(model)),
        latest{.pressure = pressed},
        problem(case_over(latest, model, options)),
        check_values(problem),
        solved(problem, model),
        users(solved, *this) {
    detail::formulation_of(model).check_fit(solved.get(), solved.model());
    const std::shared_ptr<Backend> backend = open_backend(problem.settings, observer, resources);
    const detail::MemoryBudget budget(*backend, std::nullopt);
    inference.emplace(solved.get(), solved.model(), backend, std::nullopt, detail::SampleSource::caller);
    if (!budget.fits(inference->plan())) budget.reject(problem.name, inference->plan());
    inference->bind();
  }

  void check(const SampleData& sample) const {
    // `size` is 0 for what the model does not take.
    const auto check_array = [&](const char* name, Quantity quantity, std::span<const double> values, Index size,
                                 bool is_needed) {
      if (values.empty() && (size == 0 || !is_needed)) return;
      if (size == 0) refuse("this model of the {} formulation takes no {}", name_of(*model.settings.formulation), name);
      if (std::ssize(values) != size) refuse("{} has {} values, but this model needs {}", name, values.size(), size);
      check_values(name, quantity, values);
    };
    const Index moduli = model.settings.formulation == Formulation::energy ? problem.young.size() : 0;
    check_array("guess", Quantity::force, sample.guess, 0, false);
    check_array("temperature", Quantity::temperature, sample.temperature, 0, false);
    check_array("young", Quantity::young, sample.young, moduli, true);
    check_array("inputs", Quantity::input, sample.inputs, problem.inputs.size(), true);
    check_array("prescribed", Quantity::prescribed, sample.prescribed, problem.prescribed.size(), false);
    check_array("forces", Quantity::force, sample.forces, problem.forces.size(), false);
    check_array("pressure", Quantity::pressure, sample.pressure, problem.pressure.size(), false);
    for (Index face = 0; face < std::ssize(sample.pressure); ++face) {
      if (sample.pressure[face] == 0 || pressed[face] != 0) continue;
      refuse("there is a pressure on face S{} of element {}, but the model was trained with none there",
             face % detail::element_sides + 1, model.mesh.element_name(face / detail::element_sides));
    }
    if (sample.forces.empty() && sample.pressure.empty() && sample.prescribed.empty() && sample.inputs.empty()) {
      refuse("nothing loads the body: the sample has neither forces nor prescribed displacements");
    }
  }

  /// The fields stay in the formulation's buffer, or the map's, until the next sample.
  void add_sample(const SampleResult& found) override { result = found; }

  Model model;
  Observer observer;
  std::vector<double> pressed;  ///< It stands for the pressure while the programs are planned for their faces.
  SampleData latest;
  Case problem;
  detail::ValueCheck check_values;
  detail::SolvedCase solved;
  detail::UsersResults users;
  std::optional<detail::Inference> inference;
  SampleResult result;
};

Predictor::Predictor(Model model, const PredictorOptions& options, const Resources& resources) {
  const detail::DefaultFloatEnvironment environment;
  state_ = std::make_unique<State>(std::move(model), options, resources);
}

Predictor::Predictor(Predictor&&) noexcept = default;
Predictor& Predictor::operator=(Predictor&&) noexcept = default;
Predictor::~Predictor() = default;

std::size_t Predictor::arena_bytes(const Model& model, const PredictorOptions& options) {
  return detail::arena_asked_for([&](const Resources& resources) { const Predictor trial(model, options, resources); });
}

const SampleResult& Predictor::predict(const SampleData& sample, std::optional<double> tolerance) {
  const detail::DefaultFloatEnvironment environment;
  State& state = *state_;
  if (tolerance && !(*tolerance > 0)) {
    refuse("the tolerance must be positive, not {}", *tolerance);
  }
  state.check(sample);
  state.latest = sample;
  if (!sample.young.empty()) state.solved.check_voids();
  state.solved.check_loads();
  state.inference->set_tolerance(tolerance);
  detail::require_all_samples(state.inference->predict({0, 1}, state.users, state.observer));
  const std::span von_mises = state.result.von_mises;
  if (!std::all_of(von_mises.begin(), von_mises.end(), [](double value) { return std::isfinite(value); })) {
    detail::fail(Failure::computation, "the prediction is not finite: is the sample in the units of training?");
  }
  return state.result;
}

const Model& Predictor::model() const { return state_->model; }

Index Predictor::input_channels() const { return detail::input_channels(state_->model); }

}  // namespace fempinn
