#include <fempinn/train/step_log.hpp>

#include <algorithm>
#include <array>
#include <limits>

#include <fempinn/core/fail.hpp>

namespace fempinn::detail {
namespace {

/// By the clock, a kill costs a tenth of the training so far, within these bounds in seconds, unless checkpoints would
/// then take more than their share of the time.
constexpr double shortest_interval = 2;
constexpr double longest_interval = 300;
constexpr double checkpoints_share = 0.01;

}  // namespace

StepLog::StepLog(const std::string& name, const Settings& settings, ResultSink& results, const Backend& backend,
                 const Observer& observer, const RunContext& context)
    : name_(name), settings_(settings), observer_(observer), context_(context), history_(results, backend) {}

bool StepLog::start(std::function<void(StateArchive&)> state) {
  state_ = std::move(state);
  const Resumption* earlier = context_.resumption();
  if (earlier) {
    context_.checkpoints->load(state_);
    first_ = saved_ = earlier->milestone;
    progress_.step = first_.steps;
    progress_.seconds = clock_offset_ = first_.seconds;
  }
  if (context_.checkpoints && context_.ranks->leads() && fraction() < 1) context_.checkpoints->start(state_);
  context_.ranks->wait_for_all();
  clock_ = {};
  return earlier != nullptr;
}

bool StepLog::has_new_limits() const {
  const Resumption* earlier = context_.resumption();
  return earlier && !have_same_limits(earlier->record.settings, settings_);
}

double StepLog::fraction_after(double steps) const {
  const auto share = [](double part, double whole) { return whole > 0 ? part / whole : 1; };
  const double done = static_cast<double>(progress_.step) + steps;
  return std::max(settings_.steps ? share(done, static_cast<double>(*settings_.steps)) : 0,
                  settings_.time_limit ? share(progress_.seconds + steps * step_seconds_, *settings_.time_limit) : 0);
}

bool StepLog::is_checkpoint_due(double seconds) const {
  if (settings_.checkpoint_every) return progress_.step % *settings_.checkpoint_every == 0;
  const double interval = std::clamp(seconds / 10, shortest_interval, longest_interval);
  return seconds - saved_.seconds >= std::max(interval, saving_seconds_ / checkpoints_share);
}

void StepLog::add(double loss, double learning_rate, std::optional<double> residual) {
  ++progress_.step;
  Ranks& ranks = *context_.ranks;
  const double now = ranks.leads() ? clock_offset_ + clock_.seconds() : 0;
  const bool is_asked_to_stop = observer_.stop_requested && observer_.stop_requested();
  std::array<double, 3> agreed{now, ranks.leads() && is_checkpoint_due(now) ? 1.0 : 0.0, is_asked_to_stop ? 1.0 : 0.0};
  ranks.sum(agreed);
  is_due_ = agreed[1] > 0;
  must_stop_ = must_stop_ || agreed[2] > 0;

  step_seconds_ = agreed[0] - progress_.seconds;
  progress_.seconds = agreed[0];
  progress_.fraction = std::min(1.0, fraction_after(0));
  progress_.seconds_left = progress_.seconds * (1 - progress_.fraction) / progress_.fraction;
  progress_.learning_rate = learning_rate;
  progress_.latest = history_.add(loss, residual, step_seconds_);
  is_ended_ = observer_.progress && !observer_.progress(progress_);
}

Milestone StepLog::milestone() {
  if (!has_advanced()) return first_;
  return {progress_.step, progress_.seconds, progress_.latest.loss, history_.median_step_seconds()};
}

void StepLog::save() {
  if (!context_.checkpoints || saved_.steps == progress_.step) return;
  const Stopwatch saving;
  history_.flush();
  saved_ = milestone();
  if (context_.ranks->leads()) context_.checkpoints->save(saved_, state_);
  context_.ranks->wait_for_all();
  saving_seconds_ = saving.seconds();
  clock_offset_ -= saving_seconds_;
  if (observer_.checkpoint_saved) observer_.checkpoint_saved(saved_.steps);
}

void StepLog::approve() {
  if (is_due_ || must_stop_) save();
  if (!must_stop_) return;
  if (!context_.checkpoints) fail(Failure::stopped, "stopped after step {}", steps());
  fail(Failure::stopped, "stopped after step {}; --resume goes on from {}", steps(), context_.checkpoints->name());
}

void StepLog::diverge(const std::string& cause) {
  if (steps() == 0) {
    fail(Failure::computation,
         "{}: {} before any training, in {}: look in the case for values that are many orders of magnitude from the "
         "others",
         name_, cause, name_of(settings_.precision));
  }
  std::string advice = settings_.learning_rate ? fmt::format("try a learning rate under {}", *settings_.learning_rate)
                                               : "try a higher regularization";
  if (saved_.steps > 0) {
    if (context_.ranks->leads()) context_.checkpoints->note_divergence();
    context_.ranks->wait_for_all();
    advice += fmt::format(". {} holds the last good state, of step {}{}", context_.checkpoints->name(), saved_.steps,
                          settings_.learning_rate ? ", and --resume goes on from there with a lower rate" : "");
  }
  fail(Failure::computation, "{}: training diverged: {} after step {}; {}", name_, cause, steps(), advice);
}

void StepLog::finish(RunReport& report) {
  history_.flush();
  is_due_ = true;
  approve();
  const Milestone last = milestone();
  report.steps = last.steps;
  report.step_ms = 1e3 * last.step_seconds;
  report.loss = last.steps > 0 ? last.loss : std::numeric_limits<double>::quiet_NaN();
  report.training_seconds = last.seconds;
}

void StepLog::warn_of_stall() const {
  observer_.warn(fmt::format("L-BFGS stopped after {} steps: in {} it can lower the loss no further", progress_.step,
                             name_of(settings_.precision)));
}

}  // namespace fempinn::detail
