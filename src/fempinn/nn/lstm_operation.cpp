#include <fempinn/nn/lstm_operation.hpp>

#include <fempinn/autodiff/layout.hpp>
#include <fempinn/autodiff/tape.hpp>
#include <fempinn/core/fail.hpp>

namespace fempinn::detail {
namespace {

Tensor lstm_derivative(const Adjoint& adjoint, int input) {
  const Tensor& x = adjoint.inputs[0];
  const Index weights = adjoint.attributes.as<LstmSizes>().weight_count();
  const Index all = weights + x.shape().size();
  if (!adjoint.shared) {
    adjoint.shared = x.tape().record(lstm_backward_operation, {x, adjoint.inputs[1], adjoint.output, adjoint.gradient},
                                     {{all}, x.dtype()}, adjoint.attributes);
  }
  return input == 0 ? reshape(slice(adjoint.shared, 0, weights, all), x.shape()) : slice(adjoint.shared, 0, 0, weights);
}

double lstm_cost(std::span<const TensorType> inputs, const TensorType&) {
  return 2.0 * static_cast<double>(inputs[0].shape.outer(2) * inputs[1].shape.size());
}

double lstm_backward_cost(std::span<const TensorType> inputs, const TensorType& output) {
  return 2 * lstm_cost(inputs, output);
}

}  // namespace

const Operation lstm_operation{"lstm", lstm_derivative, lstm_cost};
const Operation lstm_backward_operation{"lstm_backward", nullptr, lstm_backward_cost};

Tensor lstm(const Tensor& x, const Tensor& input_weights, const Tensor& recurrent_weights, const Tensor& bias) {
  const Shape shape = x.shape();
  if (shape.rank() != 3 || shape.size() == 0) {
    refuse("lstm: the input must be [length, batch, features], each at least 1, not {}", shape.text());
  }
  const LstmSizes sizes{shape[0], shape[1], shape[2], bias.shape().size() / 4};
  if (input_weights.shape() != Shape{sizes.gates(), sizes.inputs} ||
      recurrent_weights.shape() != Shape{sizes.gates(), sizes.hidden} || bias.shape() != Shape{sizes.gates()}) {
    refuse("lstm: an input of {} does not suit weights of {} and {} and a bias of {}", shape.text(),
           input_weights.shape().text(), recurrent_weights.shape().text(), bias.shape().text());
  }
  const Tensor weights = concatenate({reshape(input_weights, {-1}), reshape(recurrent_weights, {-1}), bias}, 0);
  if (x.dtype() != weights.dtype() || x.dtype() == DType::int32) {
    refuse("lstm: the input is {} and the weights are {}", name_of(x.dtype()), name_of(weights.dtype()));
  }
  return x.tape().record(lstm_operation, {x, weights}, {shape.with(2, sizes.hidden), x.dtype()}, Attributes(sizes));
}

}  // namespace fempinn::detail
