// `plan` and `run`. Training and the prediction that follows it each have an arena, one after the other, and both are
// planned before either is allocated.

#include <algorithm>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/process_memory.hpp>
#include <fempinn/solve/budget.hpp>
#include <fempinn/train/calibration.hpp>
#include <fempinn/train/commands.hpp>
#include <fempinn/train/defaults.hpp>
#include <fempinn/train/inference.hpp>
#include <fempinn/train/solver_fallback.hpp>
#include <fempinn/train/trainer.hpp>

namespace fempinn::detail {
namespace {

/// Planning takes long for a vast network, so one whose weights alone could never fit is refused without a plan.
void reject_vast_network(const std::string& name, const Settings& settings, std::size_t limit) {
  if (!settings.channels || settings.steps == 0) return;
  // At least so many 3 x 3 x 3 convolutions, each with a gradient and two moments of the optimiser.
  const double layers = settings.network == NetworkKind::cnn ? *settings.depth - 1 : 2 * *settings.depth + 1;
  const double weights = layers * 27 * *settings.channels * *settings.channels;
  const auto bytes = static_cast<std::size_t>(4 * weights) * size_of(settings.precision);
  if (bytes <= std::max(limit, std::size_t{16} << 30)) return;
  fail(Failure::memory,
       "{} does not fit in {}: with channels {} and depth {}, the weights and their optimiser alone take over {}", name,
       bytes_text(limit), *settings.channels, *settings.depth, bytes_text(bytes));
}

/// What splitting the batch cannot shrink.
MemoryPlan variables_of(const MemoryPlan& plan) {
  MemoryPlan variables{.setup_bytes = plan.setup_bytes};
  for (const PlannedTensor& tensor : plan.tensors) variables.arena_bytes += tensor.program.empty() ? tensor.bytes : 0;
  return variables;
}

class Job {
 public:
  Job(const Case& problem, const std::shared_ptr<Backend>& backend, const Observer& observer, const RunContext& context,
      ResultSink* results = nullptr)
      : problem_(problem),
        backend_(backend),
        context_(context),
        ranks_(*context.ranks),
        budget_(*backend, problem),
        model_(untrained_model(problem, *backend, observer, context)) {
    for (const auto& other : problem.further_cases)
      further_.emplace_back(*other, model_.settings, naming(*other, observer));
    if (results) budget_.count_results(problem, written_samples().size(), *results);
    reject_vast_network(problem.name, model_.settings, budget_.limit());
    const Resumption* earlier = context.resumption();
    const auto use_less_memory = formulation_of(model_).use_less_memory;
    if (use_less_memory && earlier && earlier->record.uses_less_memory) memory_note_ = use_less_memory(model_);
    if (arrange()) return;
    if (use_less_memory && !earlier) {
      memory_note_ = use_less_memory(model_);
      if (arrange()) return;
    }
    budget_.reject(problem.name, least_, least_peak_);
  }

  const PlanReport& plan() const { return plan_; }

  RunReport run(ResultSink& results, const Observer& observer) && {
    RunReport report{.plan = std::move(plan_)};
    if (trainer_->has_objective()) {
      warn_of_idle_ranks(observer);
      if (context_.checkpoints) context_.checkpoints->set_record(record());
      StepLog log(problem_.name, model_.settings, results, *backend_, observer, context_);
      trainer_->train(log, report);
      trainer_->save(model_);
    }
    trainer_.reset();
    further_.clear();
    if (!ranks_.leads()) return report;
    backend_->stop_requested = observer.stop_requested;  // There is nothing more to save.
    results.set_model(model_);

    report.samples_were_held_out = model_.settings.held_out > 0;
    const SampleRange written = written_samples();
    SolveReport predicted = inference_->predict(written, results, observer);
    report.methods = inference_->compare(written);
    inference_.reset();
    budget_.lower_to(report.plan.predicted_peak_bytes);
    solve_the_rest(problem_, model_, written, backend_, budget_, results, observer, predicted);
    report.residual = predicted.residual;
    report.samples_written = predicted.samples;
    report.failed_samples = std::move(predicted.failed_samples);
    return report;
  }

 private:
  /// The samples that are held out, or all if none is.
  SampleRange written_samples() const {
    return {model_.settings.held_out > 0 ? training_samples(problem_, model_.settings) : 0, problem_.samples()};
  }

  RunRecord record() const {
    return {.settings = model_.settings,
            .device = backend_->name(),
            .ranks = ranks_.count(),
            .layout = trainer_->layout(),
            .arena_budget = training_->recomputed_calls > 0 ? training_->arena_bytes : 0,
            .uses_less_memory = memory_note_ != nullptr};
  }

  void warn_of_idle_ranks(const Observer& observer) const {
    const Index busy = ranks_.count() > 1 ? Trainer::busy_ranks(problem_, model_.settings) : 1;
    if (busy >= ranks_.count()) return;
    observer.warn(fmt::format("with a batch of {} for all ranks together, only {} of the {} have work",
                              *model_.settings.batch, busy, ranks_.count()));
  }

  /// All ranks take the same measures, so that one record serves them all.
  bool fits(const MemoryPlan& plan) const { return !ranks_.any(!budget_.fits(plan)); }

  /// The search itself takes memory, so a plan's peak is that at the time when a larger budget would have taken it.
  const MemoryPlan& noted(const MemoryPlan& training) {
    const MemoryPlan& plan = fuller(training);
    if (const std::size_t peak = budget_.peak(plan); peak < least_peak_) {
      least_ = {.tensors = plan.largest(MemoryBudget::listed_tensors)};
      least_.arena_bytes = plan.arena_bytes;
      least_.setup_bytes = plan.setup_bytes;
      least_.program_bytes = plan.program_bytes;
      least_peak_ = peak;
    }
    return training;
  }

  /// No arrangement of training changes what the predictions after it need.
  bool can_be_lowered() const { return ranks_.any(budget_.peak(inference_->plan()) < least_peak_); }

  /// Plans both engines for the model as it is, and tells whether they fit.
  bool arrange() {
    trainer_.reset();
    inference_.emplace(problem_, model_, backend_, problem_.settings.tolerance);
    training_ = &fit_training();
    if (!fits(fuller(*training_))) return false;
    describe();
    return true;
  }

  const MemoryPlan& fuller(const MemoryPlan& training) const {
    return budget_.peak(training) >= budget_.peak(inference_->plan()) ? training : inference_->plan();
  }

  /// Twice the parts halve the activations and double the program, which lives on the host. For a deep network on a
  /// small mesh that is a loss, and trying it would already raise the process's peak.
  bool another_split_pays(const MemoryPlan& plan) const {
    constexpr std::size_t recording_per_program_byte = 20;
    const std::size_t saved = (plan.arena_bytes - variables_of(plan).arena_bytes) / 2;
    return ranks_.any(!backend_->memory().is_host || saved > recording_per_program_byte * plan.program_bytes);
  }

  /// Recomputed calls lengthen the program, which can take part of the room that they were to make.
  const MemoryPlan& recompute_within(std::size_t room) {
    for (;;) {
      const MemoryPlan& plan = noted(trainer_->engine().fit(room));
      const std::size_t shortfall = plan.arena_bytes - std::min(plan.arena_bytes, budget_.room_for_arena(plan));
      const bool can_shrink = shortfall > 0 && plan.arena_bytes <= room;
      if (fits(plan) || !ranks_.any(can_shrink)) return plan;
      room -= std::min(room, 4 * shortfall);  // The cut is generous, since each try is slower than the last.
    }
  }

  /// Leaves in `trainer_` the cheapest arrangement that fits, or else the smallest. Splitting the batch costs next to
  /// nothing, streaming costs a read for each sample, and recomputing costs arithmetic, so they are tried in that
  /// order. A run that resumes starts from its recorded arrangement, and keeps the split, on which the bits depend.
  const MemoryPlan& fit_training() {
    if (const auto training = formulation_of(model_).training) {
      trainer_ = training(problem_, model_, backend_);
      return noted(trainer_->engine().fit());
    }
    const Resumption* earlier = context_.resumption();
    const bool is_bound = earlier && earlier->record.ranks == ranks_.count();
    // A rank reads only its own places in each batch.
    const RunRecord first = is_bound ? earlier->record : RunRecord{.layout = {.streams_samples = ranks_.count() > 1}};
    const int most_parts =
        is_bound ? first.layout.batch_parts : Trainer::largest_share(model_.settings, ranks_.count());
    for (StepLayout layout = first.layout;;) {
      trainer_.reset();
      trainer_ = std::make_unique<Trainer>(problem_, model_, backend_, layout, ranks_, further_);
      const MemoryPlan& plan = noted(trainer_->engine().fit(first.arena_budget > 0 ? first.arena_budget : unlimited));
      if (fits(plan) || !can_be_lowered()) return plan;
      const bool split_fully = layout.batch_parts == most_parts || !another_split_pays(plan);
      if (split_fully && layout.streams_samples) return recompute_within(budget_.room_for_arena(plan));
      if (!layout.streams_samples && (split_fully || !fits(variables_of(plan)))) {
        layout = {first.layout.batch_parts, true};
      } else {
        layout.batch_parts = std::min(2 * layout.batch_parts, most_parts);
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
             .predicted_peak_bytes = on_host ? std::max(host, peak_resident_bytes()) : budget_.peak(fuller(training)),
             .predicted_host_bytes = std::max(host, peak_resident_bytes()),
             .batch_parts = layout.batch_parts,
             .streams_samples = layout.streams_samples,
             .ranks = ranks_.count(),
             .resumed_steps = context_.resumption() ? context_.resumption()->milestone.steps : 0,
             .notes = budget_.notes()};
    plan_.largest_arena_bytes = std::max(plan_.memory.arena_bytes, prediction.arena_bytes);
    plan_.memory.workspace_bytes = std::max(training.workspace_bytes, prediction.workspace_bytes);

    std::vector<std::string>& notes = plan_.notes;
    for (const OtherMesh& other : further_) {
      notes.push_back(fmt::format("each step also takes a batch from {}, which has {} elements and {} samples",
                                  other.problem().name, other.problem().mesh.element_count(),
                                  other.problem().samples()));
    }
    if (layout.batch_parts > 1) {
      notes.push_back(fmt::format("to fit the budget, gradients are accumulated over {} parts of the batch of {}",
                                  layout.batch_parts, Trainer::largest_share(model_.settings, ranks_.count())));
    }
    if (layout.streams_samples && ranks_.count() == 1)
      notes.emplace_back("to fit the budget, samples are streamed from the case");
    if (training.recomputed_calls > 0) {
      notes.push_back(fmt::format("to fit the budget, {} activations are recomputed, for {:.0f}% more arithmetic",
                                  training.recomputed_calls, 100 * training.recomputed_share));
    }
    if (memory_note_) notes.push_back(fmt::format("to fit the budget, {}", memory_note_));
    if (trains && prediction.arena_bytes > training.arena_bytes) {
      notes.push_back(fmt::format("the predictions after training take the place of this arena with one of {}",
                                  bytes_text(prediction.arena_bytes)));
    }
  }

  const Case& problem_;
  std::shared_ptr<Backend> backend_;
  RunContext context_;
  Ranks& ranks_;
  MemoryBudget budget_;
  Model model_;
  std::deque<OtherMesh> further_;
  const char* memory_note_ = nullptr;  ///< What FormulationParts::use_less_memory did, if it was called.
  std::optional<Inference> inference_;
  std::unique_ptr<Training> trainer_;
  const MemoryPlan* training_ = nullptr;
  MemoryPlan least_;  ///< The smallest plan that was tried, with only its largest tensors.
  std::size_t least_peak_ = unlimited;
  PlanReport plan_;
};

}  // namespace

PlanReport plan_solid(const Case& problem, const std::shared_ptr<Backend>& backend, const Observer& observer) {
  return Job(problem, backend, observer, {}).plan();
}

RunReport run_solid(const Case& problem, const std::shared_ptr<Backend>& backend, ResultSink& results,
                    const Observer& observer, const RunContext& context) {
  Job job(problem, backend, observer, context, &results);
  stop_if_requested(observer);
  if (observer.planned) observer.planned(job.plan());
  return std::move(job).run(results, observer);
}

}  // namespace fempinn::detail
