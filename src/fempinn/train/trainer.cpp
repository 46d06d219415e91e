#include <fempinn/train/trainer.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include <fempinn/autodiff/elementwise.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/stopwatch.hpp>
#include <fempinn/nn/schedule.hpp>
#include <fempinn/train/defaults.hpp>
#include <fempinn/train/history.hpp>

namespace fempinn::detail {
namespace {

std::vector<Index> part_sizes(int batch, int parts) {
  std::vector<Index> sizes(parts, batch / parts);
  for (int part = 0; part < batch % parts; ++part) ++sizes[part];
  return sizes;
}

/// Draws batches without replacement, and shuffles again when the samples run out.
class BatchOrder {
 public:
  BatchOrder(Index samples, int batch, std::uint64_t seed) : order_(samples), batch_(batch), random_(~seed) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  std::span<const Index> next() {
    const auto count = static_cast<Index>(order_.size());
    if (drawn_ + batch_ > count) drawn_ = 0;
    for (Index k = drawn_; k < drawn_ + batch_; ++k) std::swap(order_[k], order_[k + random_.below(count - k)]);
    drawn_ += batch_;
    return std::span(order_).subspan(drawn_ - batch_, batch_);
  }

 private:
  std::vector<Index> order_;
  Index batch_;
  Index drawn_ = 0;
  Random random_;
};

/// How much of a run is over, by whichever of its limits comes first.
double fraction_done(const Settings& settings, double steps, double seconds) {
  const auto share = [](double part, double whole) { return whole > 0 ? part / whole : 1; };
  return std::max(settings.steps ? share(steps, static_cast<double>(*settings.steps)) : 0,
                  settings.time_limit ? share(seconds, *settings.time_limit) : 0);
}

}  // namespace

Trainer::Trainer(const Case& problem, const Model& model, const std::shared_ptr<Backend>& backend,
                 const StepLayout& layout)
    : problem_(problem),
      settings_(model.settings),
      layout_(layout),
      engine_(backend, {.workspace_cap = settings_.workspace.value_or(unlimited)}),
      parameters_(engine_, settings_.precision, settings_.seed),
      samples_(engine_, settings_.precision, part_sizes(*settings_.batch, layout.batch_parts),
               layout.streams_samples ? 0 : training_samples(problem, settings_)),
      objective_(formulation_of(model).objective({problem, model, engine_, parameters_}, samples_)) {
  if (!objective_) return;
  optimizer_ = settings_.optimizer == OptimizerKind::soap ? make_soap(engine_, parameters_.all())
                                                          : make_adam(engine_, parameters_.all());
  // The trained weights leave through the host, in float64.
  engine_.defer([] {}, parameters_.size() * sizeof(double));
  learning_rate_ = engine_.variable("learning rate", Role::optimizer, {}, settings_.precision);
  loss_ = engine_.variable("loss", Role::optimizer, {}, DType::float64);
  for (int variant = 0; variant < optimizer_->variant_count(); ++variant) {
    const std::string name = variant == 0 ? "step" : fmt::format("step, variant {}", variant);
    steps_.push_back(engine_.record(name, [&](Tape& tape) { record_step(tape, variant); }));
  }
}

void Trainer::record_step(Tape& tape, int variant) const {
  const auto accumulate = [](Tensor& total, const Tensor& part) { total = total ? total + part : part; };
  const std::span<const Variable> weights = parameters_.all();
  Tensor loss;
  std::vector<Tensor> gradients(weights.size());
  for (int part = 0; part < layout_.batch_parts; ++part) {
    const Tensor share = objective_->loss({tape, samples_, part}) / *settings_.batch;
    tape.backward(share, weights);
    accumulate(loss, share);
    for (std::size_t k = 0; k < weights.size(); ++k) accumulate(gradients[k], tape.gradient(weights[k]));
  }
  tape.assign(loss_, loss);
  optimizer_->update(gradients, tape.read(learning_rate_), variant);
}

void Trainer::train(ResultSink& results, const Observer& observer, RunReport& report) {
  BatchOrder order(training_samples(problem_, settings_), *settings_.batch, settings_.seed);
  BatchOrder partners(training_samples(problem_, settings_), *settings_.batch, Random(settings_.seed).bits());
  History history(results, engine_.backend());
  engine_.bind();
  samples_.select(order.next(), partners.next());

  const Stopwatch clock;
  Progress progress{};
  for (double step_seconds = 0; fraction_done(settings_, static_cast<double>(progress.step), progress.seconds) < 1;) {
    const double midway =
        fraction_done(settings_, static_cast<double>(progress.step) + 0.5, progress.seconds + step_seconds / 2);
    const double rate = *settings_.learning_rate * warmup_decay(midway);
    learning_rate_.write(std::span(&rate, 1));
    engine_.run(steps_[optimizer_->variant_of(progress.step)]);
    samples_.select(order.next(), partners.next());  // While a device works on this step.
    const double loss = loss_.item();
    if (!std::isfinite(loss)) {
      fail(Failure::computation, "{}: training diverged: the loss is {} at step {}; try a learning rate under {}",
           problem_.name, loss, progress.step + 1, *settings_.learning_rate);
    }

    step_seconds = clock.seconds() - progress.seconds;
    progress.seconds += step_seconds;
    progress.fraction = std::min(1.0, fraction_done(settings_, static_cast<double>(++progress.step), progress.seconds));
    progress.seconds_left = progress.seconds * (1 - progress.fraction) / progress.fraction;
    progress.learning_rate = rate;
    progress.latest = history.add(loss, step_seconds);
    if (observer.progress && !observer.progress(progress)) break;
  }
  history.flush();
  report.steps = progress.step;
  report.step_ms = 1e3 * history.median_step_seconds();
  report.loss = progress.step > 0 ? progress.latest.loss : std::numeric_limits<double>::quiet_NaN();
  report.training_seconds = progress.seconds;
}

}  // namespace fempinn::detail
