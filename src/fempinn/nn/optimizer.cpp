#include <fempinn/nn/optimizer.hpp>

#include <fempinn/autodiff/elementwise.hpp>
#include <fempinn/autodiff/layout.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/nn/state_archive.hpp>

namespace fempinn {

void detail::check_weights(std::span<const Variable> weights) {
  if (weights.empty()) detail::refuse("an optimiser needs at least one weight");
  for (const Variable& weight : weights) {
    if (weight.shape().size() == 0) detail::refuse("the weight '{}' has no values", weight.name());
    if (weight.dtype() == weights[0].dtype()) continue;
    detail::refuse("an optimiser's weights must share a type, but '{}' is {} and '{}' is {}", weights[0].name(),
                   name_of(weights[0].dtype()), weight.name(), name_of(weight.dtype()));
  }
}

void detail::check_gradients(std::span<const Variable> weights, std::span<const Tensor> gradients) {
  if (gradients.size() != weights.size()) {
    detail::refuse("the optimiser has {} weights, but was given {} gradients", weights.size(), gradients.size());
  }
  for (std::size_t k = 0; k < weights.size(); ++k) {
    if (gradients[k].shape() == weights[k].shape()) continue;
    detail::refuse("the weight '{}' is {}, but its gradient is {}", weights[k].name(), weights[k].shape().text(),
                   gradients[k].shape().text());
  }
}

Index detail::total_size(std::span<const Variable> weights) {
  Index size = 0;
  for (const Variable& weight : weights) size += weight.shape().size();
  return size;
}

Tensor detail::flat_join(std::span<const Tensor> tensors) {
  std::vector<Tensor> parts;
  parts.reserve(tensors.size());
  for (const Tensor& tensor : tensors) parts.push_back(reshape(tensor, {-1}));
  return concatenate(parts, 0);
}

std::vector<Tensor> detail::split_like(const Tensor& flat, std::span<const Variable> weights) {
  std::vector<Tensor> parts;
  Index first = 0;
  for (const Variable& weight : weights) {
    const Index end = first + weight.shape().size();
    parts.push_back(reshape(slice(flat, 0, first, end), weight.shape()));
    first = end;
  }
  return parts;
}

void detail::archive_by_weight(StateArchive& archive, const std::string& prefix, const Variable& flat,
                               std::span<const Variable> weights) {
  const Index total = flat.shape()[-1];
  Index first = 0;
  for (const Variable& weight : weights) {
    archive.part(prefix + weight.name(), flat, {first, weight.shape().size(), flat.shape().size() / total, total});
    first += weight.shape().size();
  }
}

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
