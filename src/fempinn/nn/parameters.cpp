#include <fempinn/nn/parameters.hpp>

#include <algorithm>
#include <array>

#include <fempinn/core/fail.hpp>
#include <fempinn/nn/weight_list.hpp>

namespace fempinn {
namespace {

void fill_uniformly(const Variable& weight, double bound, Random random) {
  std::array<double, 2048> piece{};
  const Index size = weight.shape().size();
  for (Index offset = 0; offset < size; offset += std::ssize(piece)) {
    const std::span values(piece.data(), std::min(std::ssize(piece), size - offset));
    for (double& value : values) value = random.uniform(-bound, bound);
    weight.write(std::span<const double>(values), offset);
  }
}

}  // namespace

Variable Parameters::add(std::string name, const Shape& shape, double bound) {
  if (is_shared_) {
    const Variable weight = find(name);
    if (!weight || weight.shape() != shape)
      detail::refuse("the model has no weight '{}' of {} to share", name, shape.text());
    return weight;
  }
  if (find(name)) detail::refuse("the model already has a weight named '{}'", name);
  const Variable weight = engine_->variable(std::move(name), Role::weights, shape, dtype_);
  const Random random(random_.bits());
  if (bound != 0) engine_->defer([=] { fill_uniformly(weight, bound, random); });
  weights_.push_back(weight);
  return weight;
}

Parameters Parameters::shared() const {
  Parameters copy = *this;
  copy.is_shared_ = true;
  return copy;
}

Variable Parameters::find(std::string_view name) const {
  for (const Variable& weight : weights_) {
    if (weight.name() == name) return weight;
  }
  return {};
}

Index Parameters::size() const { return detail::total_size(weights_); }

}  // namespace fempinn
