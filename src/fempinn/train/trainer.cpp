#include <fempinn/train/trainer.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/nn/schedule.hpp>
#include <fempinn/train/defaults.hpp>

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
  // The trained weights leave through the host, in float64.
  engine_.reserve_host(parameters_.size() * sizeof(double));
  if (settings_.optimizer == OptimizerKind::lbfgs) {
    lbfgs_.emplace(engine_, parameters_.all());
    steps_.push_back(engine_.record("step", [&](Tape& tape) { record_step(tape, 0); }));
    return;
  }
  optimizer_ = settings_.optimizer == OptimizerKind::soap ? make_soap(engine_, parameters_.all())
                                                          : make_adam(engine_, parameters_.all());
  learning_rate_ = engine_.variable("learning rate", Role::optimizer, {}, settings_.precision);
  loss_ = engine_.variable("loss and residual", Role::optimizer, {2}, DType::float64);
  for (int variant = 0; variant < optimizer_->variant_count(); ++variant) {
    const std::string name = variant == 0 ? "step" : fmt::format("step, variant {}", variant);
    steps_.push_back(engine_.record(name, [&](Tape& tape) { record_step(tape, variant); }));
  }
}

void Trainer::record_step(Tape& tape, int variant) const {
  const auto accumulate = [](Tensor& total, const Tensor& part) { total = total ? total + part : part; };
  const std::span<const Variable> weights = parameters_.all();
  const auto samples = static_cast<double>(lbfgs_ ? training_samples(problem_, settings_) : *settings_.batch);
  Tensor loss;
  Tensor residual;
  std::vector<Tensor> gradients(weights.size());
  for (int part = 0; part < layout_.batch_parts; ++part) {
    const BatchLoss sums = objective_->loss({tape, samples_, part});
    const Tensor share = sums.loss / samples;
    if (sums.residual) accumulate(residual, sums.residual / samples);
    tape.backward(share, weights);
    accumulate(loss, share);
    for (std::size_t k = 0; k < weights.size(); ++k) accumulate(gradients[k], tape.gradient(weights[k]));
  }
  if (lbfgs_) return lbfgs_->add(loss, gradients);
  if (!residual) residual = tape.constant(-1, DType::float64);
  tape.assign(loss_, concatenate({unsqueeze(loss, 0), unsqueeze(residual, 0)}, 0));
  optimizer_->update(gradients, tape.read(learning_rate_), variant);
}

void Trainer::train(ResultSink& results, const Observer& observer, RunReport& report) {
  engine_.bind();
  StepLog log(settings_, results, engine_.backend(), observer);
  lbfgs_ ? descend_by_lbfgs(log) : descend_by_batches(log);
  log.finish(report);
}

void Trainer::descend_by_batches(StepLog& log) {
  BatchOrder order(training_samples(problem_, settings_), *settings_.batch, settings_.seed);
  BatchOrder partners(training_samples(problem_, settings_), *settings_.batch, Random(settings_.seed).bits());
  samples_.select(order.next(), partners.next());
  while (log.fraction() < 1) {
    const double rate = *settings_.learning_rate * warmup_decay(log.midway());
    learning_rate_.write(std::span(&rate, 1));
    engine_.run(steps_[optimizer_->variant_of(log.steps())]);
    samples_.select(order.next(), partners.next());  // While a device works on this step.
    std::array<double, 2> figures{};
    loss_.read(figures);
    const auto [loss, residual] = figures;
    if (!std::isfinite(loss)) {
      fail(Failure::computation, "{}: training diverged: the loss is {} at step {}; try a learning rate under {}",
           problem_.name, loss, log.steps() + 1, *settings_.learning_rate);
    }
    log.add(loss, rate, residual >= 0 ? std::optional(residual) : std::nullopt);
  }
}

void Trainer::descend_by_lbfgs(StepLog& log) {
  std::vector<Index> samples(training_samples(problem_, settings_));
  std::iota(samples.begin(), samples.end(), 0);
  const auto evaluate = [&] {
    for (std::size_t first = 0; first < samples.size(); first += *settings_.batch) {
      const std::span batch = std::span(samples).subspan(first, *settings_.batch);
      samples_.select(batch, batch);
      engine_.run(steps_[0]);
    }
    return true;
  };
  while (log.fraction() < 1) {
    if (!lbfgs_->step(evaluate)) return log.warn_of_stall();
    log.add(lbfgs_->loss(), lbfgs_->step_length());
  }
}

}  // namespace fempinn::detail
