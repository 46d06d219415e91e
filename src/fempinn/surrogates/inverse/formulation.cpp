// The `inverse` formulation: inversion.cpp finds the moduli, which are then the model. Its predictions are the
// finite-element solutions for a body with those moduli.

#include <algorithm>

#include <fempinn/core/fail.hpp>
#include <fempinn/fem/hex8/locking.hpp>
#include <fempinn/solve/reference/stiffness_rows.hpp>
#include <fempinn/solve/samples/linear_samples.hpp>
#include <fempinn/surrogates/inverse/inversion.hpp>
#include <fempinn/surrogates/list.hpp>
#include <fempinn/surrogates/observations.hpp>
#include <fempinn/surrogates/reference_body.hpp>

namespace fempinn::detail {
namespace {

std::size_t factor_bytes_of(const Model& model) {
  return static_cast<std::size_t>(model_array(model, "reference/factor_bytes", 1)[0]);
}

void check_measurements(const Case& problem, const Observer& observer) {
  if (!problem.observed_displacement) {
    refuse("{}: /observations/displacement is missing, and the inverse formulation finds the moduli from it",
           problem.name);
  }
  const Elimination elimination(problem.mesh, problem.fixed, problem.unknown);
  std::vector<std::uint8_t> held(elimination.free().size());
  std::ranges::transform(elimination.free(), held.begin(), std::logical_not());
  if (!(statistics_of(problem.observed_displacement, problem.samples(), held).root_mean_square > 0)) {
    refuse("{}: /observations/displacement holds no measurement: away from the supports it is all NaN or zero",
           problem.name);
  }
  if (fixes_level(problem)) return;
  if (!problem.prescribed || !(statistics_of(problem.prescribed, problem.prescribed.samples()).root_mean_square > 0)) {
    refuse("{}: nothing loads the body in any sample that has measurements", problem.name);
  }
  observer.warn(
      "no force acts where there are measurements, and prescribed displacements cannot fix the level of the moduli: "
      "/young gives their ratios, at the geometric mean of /material/young");
}

void calibrate_inverse(const Case& problem, Model& model, const Observer& observer) {
  if (problem.material) {
    refuse("{}: the inverse formulation needs a linear material, and this one is {}", problem.name,
           problem.material->name());
  }
  if (!problem.constraints.empty())
    refuse("{}: the inverse formulation takes no constraints and no plane problem", problem.name);
  if (problem.young.varies()) {
    refuse(
        "{}: /material/young differs by sample, but the inverse formulation finds one body for all samples: give "
        "one first guess, as a number or by element",
        problem.name);
  }
  check_measurements(problem, observer);
  warn_of_locking(problem, observer);
  if (problem.inputs) observer.warn("/inputs is not used by the inverse formulation");
  if (problem.observed_stress) observer.warn("/observations/stress is not used by the inverse formulation");
  Model::Array& young = model.arrays["young"] = {{problem.young.size()}, std::vector<double>(problem.young.size())};
  problem.young.read(0, young.values);
  keep_body(problem, model);
  model.arrays["reference/factor_bytes"] = {{1}, {static_cast<double>(ReferenceOptions().factor_bytes)}};
}

/// The model is a body, which takes any supports and loads.
void check_inverse_fit(const Case& problem, const Model& model) {
  if (model.arrays.contains(further_physics_array) || problem.laws || problem.unknown == Unknown::scalar)
    check_further_physics(problem, model);
}

/// It reads the model's moduli when they are asked for, so it can be planned with before they are found.
Case with_material_of(const Model& model, Case problem) {
  const std::span poisson = model_array(model, "reference/poisson", problem.mesh.element_count());
  problem.poisson.assign(poisson.begin(), poisson.end());
  const std::span young = model_array(model, "young", problem.mesh.element_count());
  problem.young = {problem.young.samples(), std::ssize(young),
                   [young](Index, std::span<double> values) { std::copy(young.begin(), young.end(), values.begin()); }};
  return problem;
}

class InversePrediction final : public Prediction {
 public:
  explicit InversePrediction(const ModelContext& context)
      : problem_(with_material_of(context.model, context.problem)),
        scaled_(problem_),
        reference_(scaled_.body(context.engine, element_rule(context.model.settings)), scaled_.elimination(),
                   {.factor_bytes = factor_bytes_of(context.model),
                    .applications =
                        6 * static_cast<double>(context.source == SampleSource::whole_case ? problem_.samples() : 1000),
                    .contrast = 100,
                    .threads = problem_.settings.threads}),
        solver_(scaled_, reference_, 1) {
    context.engine.defer([this, &model = context.model] { take_up(model); }, SampleSolver::host_bytes(problem_));
  }

  SolveReport predict(SampleRange samples, std::optional<double> tolerance, ResultSink& results,
                      const Observer& observer) override {
    for (Index sample = samples.first; sample < samples.end; ++sample) {
      solver_.load(sample, 1);
      solver_.reset();
      solver_.refine(Goal::of_solve(tolerance), LinearSolver::endless, observer);
      solver_.write(results);
      if (observer.sample_done) observer.sample_done(sample + 1 - samples.first, samples.size());
    }
    return solver_.take_report();
  }

 private:
  /// A run plans its predictions before it has found the material.
  void take_up(const Model& model) {
    if (const double poisson = model_array(model, "reference/poisson")[0]; poisson != problem_.poisson[0]) {
      std::ranges::fill(problem_.poisson, poisson);
      reference_.body().set_poisson(Internal(), poisson);
    }
    reference_.factorise(scaled_.mean_young(1));
  }

  Case problem_;
  ScaledCase scaled_;
  ReferenceSolve reference_;
  LinearSamples solver_;
};

std::unique_ptr<Prediction> inverse_prediction(const ModelContext& context) {
  return std::make_unique<InversePrediction>(context);
}

std::unique_ptr<Training> inverse_training(const Case& problem, const Model& model,
                                           const std::shared_ptr<Backend>& backend) {
  return std::make_unique<Inversion>(problem, model, backend, factor_bytes_of(model));
}

}  // namespace

const FormulationParts inverse_formulation{.calibrate = calibrate_inverse,
                                           .check_fit = check_inverse_fit,
                                           .prediction = inverse_prediction,
                                           .use_less_memory = ReferenceBody::avoid_factor,
                                           .training = inverse_training};

}  // namespace fempinn::detail
