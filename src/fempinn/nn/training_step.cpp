#include <fempinn/nn/training_step.hpp>

#include <fempinn/autodiff/autodiff.hpp>

namespace fempinn {

TrainingStep::TrainingStep(Engine& engine, std::span<const Variable> weights, std::unique_ptr<Optimizer> optimizer,
                           FunctionRef<Tensor(Tape&)> loss)
    : engine_(&engine),
      optimizer_(std::move(optimizer)),
      rate_(engine.variable("learning rate", Role::optimizer, {}, DType::float64)),
      loss_(engine.variable("loss", Role::optimizer, {}, DType::float64)) {
  for (int variant = 0; variant < optimizer_->variant_count(); ++variant) {
    programs_.push_back(engine.record("step", [&](Tape& tape) {
      const Tensor value = loss(tape);
      tape.backward(value, weights);
      std::vector<Tensor> gradients;
      gradients.reserve(weights.size());
      for (const Variable& weight : weights) gradients.push_back(tape.gradient(weight));
      tape.assign(loss_, reshape(cast(value, DType::float64), {}));
      optimizer_->update(gradients, tape.read(rate_), variant);
    }));
  }
}

double TrainingStep::operator()(double learning_rate) {
  rate_.write(std::span<const double>(&learning_rate, 1));
  engine_->run(programs_[optimizer_->variant_of(steps_)]);
  ++steps_;
  return loss_.item();
}

}  // namespace fempinn
