#include <fempinn/nn/linear.hpp>

#include <cmath>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/fail.hpp>

namespace fempinn {

Linear::Linear(Parameters& parameters, std::string name, Index inputs, Index outputs, const LinearOptions& options)
    : name_(std::move(name)) {
  if (inputs < 1 || outputs < 1) {
    detail::refuse("layer '{}' has {} inputs and {} outputs, and needs at least one of each", name_, inputs, outputs);
  }
  const double bound = options.gain / std::sqrt(static_cast<double>(inputs));
  weight_ = parameters.add(name_ + ".weight", {outputs, inputs}, bound);
  if (options.bias) bias_ = parameters.add(name_ + ".bias", {outputs}, bound);
}

Tensor Linear::operator()(const Tensor& x) const {
  const Shape shape = x.shape();
  const Index inputs = weight_.shape()[1];
  if (shape.rank() == 0 || shape[-1] != inputs) {
    detail::refuse("layer '{}' takes [..., {}], not {}", name_, inputs, shape.text());
  }
  Tape& tape = x.tape();
  const Label label(tape, name_.c_str());
  const Tensor product = matmul(reshape(x, {-1, inputs}), tape.read(weight_), Transposed::right);
  const Tensor result = reshape(product, shape.with(-1, -1));
  return bias_ ? result + tape.read(bias_) : result;
}

}  // namespace fempinn
