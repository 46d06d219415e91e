#include <fempinn/surrogates/energy/staged_prediction.hpp>

#include <algorithm>
#include <cmath>

#include <fempinn/autodiff/elementwise.hpp>
#include <fempinn/core/stopwatch.hpp>
#include <fempinn/solve/samples/mesh_samples.hpp>
#include <fempinn/solve/samples/newton_samples.hpp>
#include <fempinn/surrogates/energy/rotating_stages.hpp>

namespace fempinn::detail {
namespace {

/// Roughly the iterations of a solve that has its own preconditioner, with those of its bound.
constexpr double iterations_of_a_solve = 50;

/// Several samples share each pass over the factor, which pays on a small mesh, and on a large one costs memory.
Index prediction_batch(const Case& problem) {
  return std::clamp<Index>(40'000 / problem.mesh.node_count(), 1, std::min<Index>(problem.samples(), 4));
}

class StagedPrediction final : public Prediction {
 public:
  explicit StagedPrediction(const ModelContext& context)
      : engine_(context.engine),
        may_stop_short_(context.source == SampleSource::whole_case),
        reference_(context),
        solver_(make_sample_solver(reference_.scaled(), reference_.solve(), prediction_batch(context.problem))),
        newton_(dynamic_cast<const NewtonSamples*>(solver_.get())) {
    engine_.reserve_host(SampleSolver::host_bytes(context.problem));
    if (!context.model.settings.stages) return;
    stages_.emplace(context, reference_);
    if (newton_) rotating_.emplace(context, reference_, *stages_, newton_->solid(), newton_->follower());

    const DType dtype = context.model.settings.precision;
    const auto supports_move = static_cast<bool>(context.problem.prescribed);
    with_networks_ = record("predict", dtype, Networks::on, supports_move);
    if (context.source == SampleSource::caller) {
      forces_alone_ = record("predict from forces", dtype, Networks::on, false);
    } else {
      without_networks_ = record("predict, network off", dtype, Networks::off, supports_move);
    }
  }

  SolveReport predict(SampleRange samples, std::optional<double> tolerance, ResultSink& results,
                      const Observer& observer) override {
    const Goal goal = with_networks_ ? Goal::of_prediction(tolerance) : Goal::of_solve(tolerance);
    const double patience = may_stop_short_ ? cost_of_a_solve() : LinearSolver::endless;
    bool is_final = true;
    const auto method = [&] {
      if (with_networks_) return guess(patience);
      solver_->reset();
      is_final = solver_->refine(goal, patience, observer);
    };
    const auto hand_over = [&](Index end) {
      if (with_networks_) is_final = solver_->refine(goal, patience, observer);
      if (!is_final && may_stop_short_) return false;
      solver_->write(results);
      if (observer.sample_done) observer.sample_done(end - samples.first, samples.size());
      return true;
    };
    solver_->take_report();  // An exception may have ended the last call.
    predicted_ = pass(with_networks_ ? "network" : "solve", samples, method, hand_over);
    return solver_->take_report();
  }

  std::vector<MethodFigures> compare(SampleRange samples) override {
    if (!with_networks_) return predicted_ ? std::vector{*predicted_} : std::vector<MethodFigures>();
    const auto figures = [&](const char* name, FunctionRef<void()> method) {
      return *pass(name, samples, method, [](Index) { return true; });
    };
    // A comparison is not worth waiting long for, and its bounds hold wherever the iterations end.
    const double patience = 3 * cost_of_a_solve();
    const MethodFigures network = predicted_ ? *predicted_ : figures("network", [&] { guess(patience); });
    const auto network_off = [&] {
      engine_.run(*without_networks_);
      solver_->assess(patience);
    };
    const auto same_error = [&] {
      solver_->reset();
      solver_->refine({Goal::of_solve({}).tolerance, std::min(network.error_bound, 1.0)}, patience, {});
    };
    return {network, figures("network off", network_off), figures("solve", same_error)};
  }

 private:
  /// The cost is counted in iterations.
  double cost_of_a_solve() const { return reference_.solve().factorisation_cost() + iterations_of_a_solve; }

  /// A program that goes from the solver's moduli and loads to its displacement.
  Program record(const char* name, DType dtype, Networks networks, bool supports_move) {
    const LinearSolver::Samples& samples = solver_->samples();
    return engine_.record(name, [&](Tape& tape) {
      const auto read = [&](const Variable& values) { return cast(tape.read(values), dtype); };
      const Tensor prescribed = supports_move ? read(samples.prescribed) : Tensor();
      Loading loading{read(samples.young), read(samples.forces), prescribed};
      if (newton_ && newton_->follower()) loading.pressure = read(newton_->pressure());
      const Estimate estimate = rotating_ ? (*rotating_)(loading, networks) : (*stages_)(loading, networks);
      tape.assign(samples.displacement, cast(estimate.displacement, DType::float64));
    });
  }

  void guess(double patience) {
    const bool needs_only_forces =
        forces_alone_ && std::ranges::all_of(solver_->latest().prescribed, [](double value) { return value == 0; });
    engine_.run(needs_only_forces ? *forces_alone_ : *with_networks_);
    solver_->assess(patience);
  }

  /// Has `method` find the displacements and their errors, a batch at a time, and times just that. It gives nothing if
  /// `goes_on` has ended it early.
  std::optional<MethodFigures> pass(const char* name, SampleRange samples, FunctionRef<void()> method,
                                    FunctionRef<bool(Index end)> goes_on) {
    const double share = 1 / static_cast<double>(samples.size());
    MethodFigures figures{name, 0, 0, newton_ != nullptr};
    for (Index first = samples.first; first < samples.end; first += solver_->batch()) {
      const Index count = std::min(solver_->batch(), samples.end - first);
      solver_->load(first, count);
      const Stopwatch clock;
      method();
      figures.seconds_per_sample += share * clock.seconds();
      for (Index slot = 0; slot < count; ++slot) figures.error_bound += share * solver_->error(slot);
      if (!goes_on(first + count)) return std::nullopt;
    }
    return figures;
  }

  Engine& engine_;
  bool may_stop_short_;
  ReferenceBody reference_;
  std::unique_ptr<MeshSamples> solver_;
  const NewtonSamples* newton_;  ///< It is `solver_` at large deformation, and otherwise null.
  std::optional<Stages> stages_;
  std::optional<RotatingStages> rotating_;
  std::optional<Program> with_networks_, without_networks_;
  /// This program is for a sample that moves no support, and saves a reference solve.
  std::optional<Program> forces_alone_;
  std::optional<MethodFigures> predicted_;
};

}  // namespace

std::unique_ptr<Prediction> staged_prediction(const ModelContext& context) {
  return std::make_unique<StagedPrediction>(context);
}

}  // namespace fempinn::detail
