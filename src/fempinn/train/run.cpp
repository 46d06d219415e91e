// `plan` and `run`. Training and the prediction that follows it each have an arena, one after the other, and both are
// planned before either is allocated.

#include <algorithm>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/process_memory.hpp>
#include <fempinn/train/budget.hpp>
#include <fempinn/train/commands.hpp>
#include <fempinn/train/defaults.hpp>
#include <fempinn/train/inference.hpp>
#include <fempinn/train/trainer.hpp>

namespace fempinn::detail {
namespace {

Model untrained_model(const Case& problem, const Observer& observer) {
  Model model{with_defaults(problem, observer), problem.mesh};
  formulation_of(model).calibrate(problem, model, observer);
  return model;
}

/// What splitting the batch cannot shrink.
MemoryPlan variables_of(const MemoryPlan& plan) {
  MemoryPlan variables{.setup_bytes = plan.setup_bytes};
  for (const PlannedTensor& tensor : plan.tensors) variables.arena_bytes += tensor.program.empty() ? tensor.bytes : 0;
  return variables;
}

class Job {
 public:
  Job(const Case& problem, const std::shared_ptr<Backend>& backend, const Observer& observer)
      : problem_(problem),
        backend_(backend),
        budget_(*backend, problem.settings.memory),
        model_(untrained_model(problem, observer)) {
    if (arrange()) return;
    MemoryPlan least = fuller();
    std::size_t least_peak = budget_.peak(least);
    if (const auto economise = formulation_of(model_).economise) {
      const std::string measure = economise(model_);
      if (arrange()) {
        plan_.notes.push_back("to fit the budget, " + measure);
        return;
      }
      if (budget_.peak(fuller()) < least_peak) {
        least = fuller();
        least_peak = budget_.peak(least);
      }
    }
    budget_.reject(problem.name, least, least_peak);
  }

  const PlanReport& plan() const { return plan_; }

  RunReport run(ResultSink& results, const Observer& observer) {
    RunReport report{.plan = plan_};
    if (trainer_->has_objective()) {
      trainer_->train(results, observer, report);
      trainer_->save(model_);
    }
    trainer_.reset();
    results.set_model(model_);

    report.samples_were_held_out = model_.settings.held_out > 0;
    const SampleRange written{report.samples_were_held_out ? training_samples(problem_, model_.settings) : 0,
                              problem_.samples()};
    report.residual = inference_->predict(written, results, observer).residual;
    report.samples_written = written.size();
    report.methods = inference_->compare(written);
    return report;
  }

 private:
  /// Plans both engines for the model as it is, and tells whether they fit.
  bool arrange() {
    trainer_.reset();
    inference_.emplace(problem_, model_, backend_, std::nullopt);
    training_ = &fit_training();
    if (!budget_.fits(fuller())) return false;
    describe();
    return true;
  }

  const MemoryPlan& fuller() const {
    return budget_.peak(*training_) >= budget_.peak(inference_->plan()) ? *training_ : inference_->plan();
  }

  /// Leaves in `trainer_` the cheapest arrangement that fits, or else the smallest. Splitting the batch costs next to
  /// nothing, streaming costs a read for each sample, and recomputing costs arithmetic, so they are tried in that
  /// order.
  const MemoryPlan& fit_training() {
    if (const auto training = formulation_of(model_).training) {
      trainer_ = training(problem_, model_, backend_);
      return trainer_->engine().fit();
    }
    const int batch = *model_.settings.batch;
    for (StepLayout layout;;) {
      trainer_.reset();
      trainer_ = std::make_unique<Trainer>(problem_, model_, backend_, layout);
      const MemoryPlan& plan = trainer_->engine().fit();
      if (budget_.fits(plan)) return plan;
      const bool split_fully = layout.batch_parts == batch;
      if (split_fully && layout.streams_samples) return trainer_->engine().fit(budget_.room_for_arena(plan));
      if (!layout.streams_samples && (split_fully || !budget_.fits(variables_of(plan)))) {
        layout = {.streams_samples = true};
      } else {
        layout.batch_parts = std::min(2 * layout.batch_parts, batch);
      }
    }
  }

  void describe() {
    const MemoryPlan& training = *training_;
    const StepLayout layout = trainer_->layout();
    const MemoryPlan& prediction = inference_->plan();
    const bool trains = trainer_->has_objective();
    const std::size_t host = std::max(budget_.host_peak(training), budget_.host_peak(prediction));
    const bool on_host = backend_->memory().is_host;
    plan_ = {.device = backend_->name(),
             .device_description = backend_->description(),
             .settings = model_.settings,
             .parameters = trainer_->parameters().size(),
             .memory = trains ? training : prediction,
             .budget_bytes = budget_.limit(),
             .predicted_peak_bytes = on_host ? std::max(host, peak_resident_bytes()) : budget_.peak(fuller()),
             .predicted_host_bytes = std::max(host, peak_resident_bytes()),
             .batch_parts = layout.batch_parts,
             .streams_samples = layout.streams_samples,
             .notes = budget_.notes()};
    plan_.largest_arena_bytes = std::max(plan_.memory.arena_bytes, prediction.arena_bytes);
    plan_.memory.workspace_bytes = std::max(training.workspace_bytes, prediction.workspace_bytes);

    std::vector<std::string>& notes = plan_.notes;
    if (layout.batch_parts > 1) {
      notes.push_back(fmt::format("to fit the budget, gradients are accumulated over {} parts of the batch of {}",
                                  layout.batch_parts, *model_.settings.batch));
    }
    if (layout.streams_samples) notes.emplace_back("to fit the budget, samples are streamed from the case");
    if (training.recomputed_calls > 0) {
      notes.push_back(fmt::format("to fit the budget, {} activations are recomputed, for {:.0f}% more arithmetic",
                                  training.recomputed_calls, 100 * training.recomputed_share));
    }
    if (trains && prediction.arena_bytes > training.arena_bytes) {
      notes.push_back(fmt::format("the predictions after training take the place of this arena with one of {}",
                                  bytes_text(prediction.arena_bytes)));
    }
  }

  const Case& problem_;
  std::shared_ptr<Backend> backend_;
  MemoryBudget budget_;
  Model model_;
  std::optional<Inference> inference_;
  std::unique_ptr<Training> trainer_;
  const MemoryPlan* training_ = nullptr;
  PlanReport plan_;
};

}  // namespace

PlanReport plan(const Case& problem, const std::shared_ptr<Backend>& backend, const Observer& observer) {
  return Job(problem, backend, observer).plan();
}

RunReport run(const Case& problem, const std::shared_ptr<Backend>& backend, ResultSink& results,
              const Observer& observer) {
  Job job(problem, backend, observer);
  if (observer.planned) observer.planned(job.plan());
  return job.run(results, observer);
}

}  // namespace fempinn::detail
