#include <fempinn/train/descent.hpp>

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/nn/schedule.hpp>
#include <fempinn/nn/weight_list.hpp>

namespace fempinn::detail {

RankSum::RankSum(Ranks& ranks, std::vector<Variable> variables)
    : ranks_(ranks), variables_(std::move(variables)), values_(ranks.count() > 1 ? total_size(variables_) : 0) {}

void RankSum::operator()(bool takes_part) {
  if (values_.empty()) return;
  const auto each = [&](const auto& copy) {
    Index first = 0;
    for (const Variable& variable : variables_) {
      copy(variable, std::span(values_).subspan(first, variable.shape().size()));
      first += variable.shape().size();
    }
  };
  if (takes_part) {
    each([](const Variable& variable, std::span<double> values) { variable.read(values); });
  } else {
    std::fill(values_.begin(), values_.end(), 0);
  }
  ranks_.sum(values_);
  each([](const Variable& variable, std::span<const double> values) { variable.write(values); });
}

Descent::Descent(Engine& engine, std::span<const Variable> weights, const Settings& settings, Ranks& ranks)
    : engine_(engine),
      weights_(weights),
      peak_rate_(settings.learning_rate.value()),
      optimizer_(settings.optimizer == OptimizerKind::soap ? make_soap(engine, weights) : make_adam(engine, weights)),
      rate_(engine.variable("learning rate", Role::optimizer, {}, weights[0].dtype())),
      gradient_(engine.variable("gradient", Role::optimizer, {total_size(weights)}, weights[0].dtype())),
      figures_(engine.variable("loss, residual and norm", Role::optimizer, {3}, DType::float64)),
      sum_(ranks, {gradient_, figures_}) {
  for (int variant = 0; variant < optimizer_->variant_count(); ++variant) {
    const std::string name = variant == 0 ? "update" : fmt::format("update, variant {}", variant);
    updates_.push_back(engine.record(name, [&](Tape& tape) {
      optimizer_->update(split_like(tape.read(gradient_), weights_), tape.read(rate_), variant);
    }));
  }
}

void Descent::hand_over(const Tensor& loss, std::span<const Tensor> gradients, const Tensor& residual) {
  Tape& tape = loss.tape();
  const Label label(tape, "optimizer");
  const auto figure = [](const Tensor& x) { return reshape(cast(x, DType::float64), {1}); };
  const Tensor gradient = flat_join(gradients);
  has_residual_ = static_cast<bool>(residual);
  // The norm is in the weights' type, since the optimiser's squares must not overflow either.
  tape.assign(figures_,
              concatenate({figure(loss), figure(has_residual_ ? residual : loss), figure(sum(square(gradient)))}, 0));
  tape.assign(gradient_, gradient);
}

void Descent::check(StepLog& log, bool takes_part) {
  sum_(takes_part);
  figures_.read(latest_);
  if (!std::isfinite(latest_[0])) log.diverge(std::isnan(latest_[0]) ? "the loss is NaN" : "the loss is infinite");
  if (!std::isfinite(latest_[2])) log.diverge("the gradient is not finite");
}

void Descent::update(StepLog& log) {
  const double rate = peak_rate_ * warmup_decay(log.midway());
  rate_.write(std::span(&rate, 1));
  engine_.run(updates_[optimizer_->variant_of(log.steps())]);
  log.add(latest_[0], rate, has_residual_ ? std::optional(latest_[1]) : std::nullopt);
}

void Descent::archive_gradient(StateArchive& archive) const {
  archive.whole("gradient/figures", figures_);
  archive_by_weight(archive, "gradient/weights/", gradient_, weights_);
}

}  // namespace fempinn::detail
