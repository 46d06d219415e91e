#include <fempinn/train/large_deformation.hpp>

#include <algorithm>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/stopwatch.hpp>
#include <fempinn/train/budget.hpp>
#include <fempinn/train/newton_samples.hpp>
#include <fempinn/train/rotating_stages.hpp>
#include <fempinn/train/solver_batch.hpp>

namespace fempinn::detail {
namespace {

constexpr double usual_residual = 1e-8;
/// Of the solve that takes the place of a prediction that inverts an element.
constexpr double stand_in_error = 1e-3;

/// Everything that solves a case, planned but with no memory yet. Each sample is preconditioned by its own moduli.
struct NewtonMachinery {
  NewtonMachinery(const ScaledCase& scaled, const std::shared_ptr<Backend>& backend, const ReferenceOptions& options)
      : problem(scaled.source()),
        engine(backend, {.workspace_cap = problem.settings.workspace.value_or(unlimited)}),
        solid(Body(engine, scaled.mesh(), element_rule(problem.settings), problem.poisson), *problem.material),
        reference(solid.body(), problem.fixed, options),
        newton(solid, reference),
        plan(engine.fit()) {
    plan.setup_bytes += SolverBatch::host_bytes(problem.mesh);
  }

  const Case& problem;
  Engine engine;
  Solid solid;
  ReferenceSolve reference;
  Newton newton;
  MemoryPlan plan;
};

double largest_contrast(const SampleField& field) {
  double contrast = 1;
  std::vector<double> young(field.size());
  for (Index sample = 0; sample < field.samples(); ++sample) {
    field.read(sample, young);
    const auto ends = std::minmax_element(young.begin(), young.end());
    contrast = std::max(contrast, *ends.second / *ends.first);
  }
  return contrast;
}

class LargeDeformationPredictor final : public Predictor {
 public:
  LargeDeformationPredictor(const Site& site, std::optional<double> tolerance)
      : engine_(site.engine),
        reference_(site),
        solid_(reference_.body(), *site.problem.material),
        newton_(solid_, reference_.solve()),
        samples_(reference_.scaled(), newton_),
        tolerance_(tolerance) {
    engine_.defer([] {}, SolverBatch::host_bytes(site.problem.mesh));
    if (!site.model.settings.stages) return;
    linear_.emplace(site, reference_);
    stages_.emplace(site, reference_, *linear_, solid_);
    const auto estimate = [&](Tape& tape, Networks networks) {
      const Solver::Samples& samples = newton_.linearisation().samples();
      const auto read = [&](const Variable& values) { return cast(tape.read(values), site.model.settings.precision); };
      const Tensor prescribed = site.problem.prescribed ? read(samples.prescribed) : Tensor();
      const Estimate result = (*stages_)({read(samples.young), read(samples.forces), prescribed}, networks);
      tape.assign(samples.displacement, cast(result.displacement, DType::float64));
    };
    with_networks_ = engine_.record("predict", [&](Tape& tape) { estimate(tape, Networks::on); });
    without_networks_ = engine_.record("predict, network off", [&](Tape& tape) { estimate(tape, Networks::off); });
  }

  SolveReport predict(SampleRange samples, ResultSink& results, const Observer& observer) override {
    const auto improve = [&](Index sample) {
      if (!stages_) return newton_.solve({tolerance_.value_or(usual_residual)}, sample);
      engine_.run(with_networks_);
      if (!newton_.assess()) {
        const Index element = newton_.linearisation().flattest_element();
        observer.warn(fmt::format("sample {}: the prediction inverts element {}, so Newton's method takes its place",
                                  sample, reference_.scaled().mesh().element_name(element)));
        newton_.solve({tolerance_.value_or(0), tolerance_ ? 0 : stand_in_error}, sample);
      } else if (tolerance_) {
        newton_.refine({*tolerance_}, sample);
      }
    };
    predicted_ = pass(stages_ ? "network" : "solve", samples, improve, [&](Index sample) {
      samples_.write(results);
      if (observer.sample_done) observer.sample_done(sample + 1 - samples.first, samples.size());
    });
    return samples_.report();
  }

  std::vector<MethodFigures> compare(SampleRange samples) override {
    if (!stages_) return {predicted_};
    const auto network_off = [&](Index) {
      engine_.run(without_networks_);
      newton_.assess();
    };
    const auto solve = [&](Index sample) { newton_.solve({usual_residual, predicted_.error_bound}, sample); };
    const auto keep_nothing = [](Index) {};
    return {predicted_, pass("network off", samples, network_off, keep_nothing),
            pass("solve", samples, solve, keep_nothing)};
  }

 private:
  /// Has `method` find each displacement and estimate its error, and times just that.
  MethodFigures pass(const char* name, SampleRange samples, FunctionRef<void(Index sample)> method,
                     FunctionRef<void(Index sample)> finished) {
    const double share = 1 / static_cast<double>(samples.size());
    MethodFigures figures{name, 0, 0, true};
    for (Index sample = samples.first; sample < samples.end; ++sample) {
      samples_.load(sample);
      const Stopwatch clock;
      method(sample);
      figures.seconds_per_sample += share * clock.seconds();
      figures.error_bound += share * newton_.outcome().error_estimate;
      finished(sample);
    }
    return figures;
  }

  Engine& engine_;
  ReferenceBody reference_;
  Solid solid_;
  Newton newton_;
  NewtonSamples samples_;
  std::optional<double> tolerance_;
  std::optional<Stages> linear_;
  std::optional<RotatingStages> stages_;
  Program with_networks_{};
  Program without_networks_{};
  MethodFigures predicted_;
};

}  // namespace

SolveReport solve_large_deformation(const Case& problem, const std::shared_ptr<Backend>& backend, ResultSink& results,
                                    const Observer& observer) {
  const Stopwatch stopwatch;
  const MemoryBudget budget(*backend, problem.settings.memory);
  const ScaledCase scaled(problem);
  const Index count = problem.samples();
  constexpr double applications_a_sample = 50;
  ReferenceOptions options{
      .factor_bytes = budget.limit() / 2,
      .applications = applications_a_sample * (problem.young.varies() ? 1 : static_cast<double>(count)),
      .contrast = largest_contrast(problem.young),
      .refactorises = problem.young.varies(),
      .threads = problem.settings.threads};
  std::optional<NewtonMachinery> machinery(std::in_place, scaled, backend, options);
  if (!budget.fits(machinery->plan)) {
    options.factor_bytes = 0;
    machinery.emplace(scaled, backend, options);
    if (!budget.fits(machinery->plan)) budget.reject(problem.name, machinery->plan);
  }

  machinery->engine.bind();
  NewtonSamples samples(scaled, machinery->newton);
  for (Index sample = 0; sample < count; ++sample) {
    const ScaledSample& values = samples.load(sample);
    if (sample == 0 || problem.young.varies()) machinery->reference.factorise(values.young);
    machinery->newton.solve({problem.settings.tolerance.value_or(usual_residual)}, sample);
    samples.write(results);
    if (observer.sample_done) observer.sample_done(sample + 1, count);
  }
  SolveReport report = samples.report();
  report.device = backend->name();
  report.arena_bytes = machinery->plan.arena_bytes;
  report.seconds = stopwatch.seconds();
  return report;
}

std::unique_ptr<Predictor> large_deformation_predictor(const Site& site, std::optional<double> tolerance) {
  return std::make_unique<LargeDeformationPredictor>(site, tolerance);
}

}  // namespace fempinn::detail
