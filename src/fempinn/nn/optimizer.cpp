#include <fempinn/nn/optimizer.hpp>

#include <fempinn/autodiff/elementwise.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/nn/weight_list.hpp>

namespace fempinn {

Optimizer::Optimizer(Engine& engine, std::span<const Variable> weights)
    : engine_(&engine), weights_(weights.begin(), weights.end()) {
  detail::check_weights(weights);
}

void Optimizer::update(std::span<const Tensor> gradients, const Tensor& learning_rate, int variant) const {
  detail::check_gradients(weights_, gradients);
  if (learning_rate.shape().rank() != 0) {
    detail::refuse("the learning rate must be a scalar, not {}", learning_rate.shape().text());
  }
  if (variant < 0 || variant >= variant_count()) {
    detail::refuse("the optimiser has the variants 0 to {}, but not {}", variant_count() - 1, variant);
  }
  Tape& tape = learning_rate.tape();
  const NoGradient constant(tape);
  const Label label(tape, "optimizer");
  record(gradients, cast(learning_rate, weights_[0].dtype()), variant);
}

void Optimizer::archive(detail::StateArchive& archive) const {
  for (const Variable& variable : state_) archive.whole("optimizer/" + variable.name(), variable);
}

Variable Optimizer::add_state(std::string name, const Shape& shape) {
  return state_.emplace_back(engine_->variable(std::move(name), Role::optimizer, shape, weights_[0].dtype()));
}

Tensor Optimizer::blend(const Variable& average, const Tensor& value, double decay) {
  if (!(decay >= 0 && decay < 1)) detail::refuse("an optimiser's decay must be at least 0 and below 1, not {}", decay);
  Tape& tape = value.tape();
  const Tensor kept = decay * tape.read(average);
  const Tensor blended = kept + (1 - decay) * value;
  tape.assign(average, blended);
  return blended;
}

}  // namespace fempinn
