#include <fempinn/nn/convolution.hpp>

#include <algorithm>
#include <functional>
#include <string_view>

#include <fempinn/autodiff/elementwise.hpp>
#include <fempinn/autodiff/fusable.hpp>
#include <fempinn/autodiff/loop.hpp>
#include <fempinn/autodiff/origin.hpp>
#include <fempinn/autodiff/reduction.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/nn/convolution_operation.hpp>

namespace fempinn {
namespace detail {
namespace {

bool is_elementwise(const Origin& origin, Opcode opcode) {
  return origin.node().operation == &elementwise_operation && origin.node().attributes.as<Opcode>() == opcode;
}

/// Returns z if x is z sigmoid(z) and a gradient may go straight to z, and otherwise an empty tensor.
Tensor silu_argument(const Tensor& x) {
  const Origin product(x);
  if (!is_elementwise(product, Opcode::multiply) || !product.node().differentiable || product.is_assigned()) return {};
  const Origin z = product.input(0), gate = product.input(1);
  const bool matches = is_elementwise(gate, Opcode::sigmoid) && gate.node().differentiable && gate.input(0) == z;
  return matches ? z.tensor() : Tensor();
}

/// Whether the last few operations show that a tensor is zero outside the support, and passes no gradient on there.
bool is_confined(const Origin& x, const Origin& support, int depth) {
  const Node& node = x.node();
  if (node.operation == &convolution_operation || node.operation == &convolution_input_gradient_operation) {
    const auto settings = node.attributes.as<ConvolutionSettings>();
    return settings.confined && settings.stride == 1 && x.input(node.input_count - 1) == support;
  }
  if (is_elementwise(x, Opcode::select)) {
    const Node& outside = x.input(2).node();
    return x.input(0) == support && outside.operation == &constant_operation && outside.attributes.as<double>() == 0;
  }
  const auto holds_for = [&](int input) { return depth > 0 && is_confined(x.input(input), support, depth - 1); };
  if (is_elementwise(x, Opcode::multiply)) return holds_for(0) || holds_for(1);
  return is_elementwise(x, Opcode::add) && holds_for(0) && holds_for(1);
}

/// Records a convolution or one of its gradients, leaving out the inputs that are empty.
Tensor record_pass(const Operation& operation, std::array<Tensor, 4> inputs, const TensorType& output,
                   const ConvolutionSettings& settings) {
  const auto end = std::remove_if(inputs.begin(), inputs.end(), std::logical_not<>());
  return inputs[0].tape().record(operation, std::span(inputs.begin(), end), output, Attributes(settings));
}

Tensor convolution_derivative(const Adjoint& adjoint, int input) {
  const auto settings = adjoint.attributes.as<ConvolutionSettings>();
  const Tensor &image = adjoint.inputs[0], &weights = adjoint.inputs[1];
  const Tensor support = settings.confined ? adjoint.inputs.back() : Tensor();
  if (settings.confined && input + 1 == std::ssize(adjoint.inputs)) return {};
  // `shared` first holds the confined gradient. A weight gradient that also sums the bias's then takes its place.
  if (!adjoint.shared) adjoint.shared = settings.stride == 1 ? confine(adjoint.gradient, support) : adjoint.gradient;
  const Tensor shared = adjoint.shared;
  if (input == 0) {
    return record_pass(convolution_input_gradient_operation,
                       {shared, weights, settings.activated ? image : Tensor(), support}, image.type(), settings);
  }
  if (input == 1) {
    const Tensor gradient =
        record_pass(convolution_weight_gradient_operation, {image, shared, support}, weights.type(), settings);
    if (settings.sums_bias) adjoint.shared = gradient;
    return gradient;
  }
  const Origin origin(shared);
  if (origin.node().operation != &convolution_weight_gradient_operation || origin == Origin(adjoint.gradient)) {
    return sum(shared, {0, 1, 2, 3});
  }
  return shared.tape().record(convolution_bias_gradient_operation, {shared}, adjoint.inputs[2].type());
}

double convolution_cost(const TensorType& weights, const TensorType& result) {
  return 2 * static_cast<double>(result.shape.size()) * static_cast<double>(weights.shape.inner(0));
}

ConvolutionSizes sizes_from(const Shape& image, const Shape& weights, const Shape& result, int stride) {
  const auto extents = [](const Shape& shape) { return std::array{shape[1], shape[2], shape[3]}; };
  return {image[0], extents(image), extents(result), extents(weights), weights[4], weights[0], stride};
}

}  // namespace

const Operation convolution_operation{
    "convolution", convolution_derivative,
    [](std::span<const TensorType> inputs, const TensorType& output) { return convolution_cost(inputs[1], output); }};
const Operation convolution_input_gradient_operation{
    "convolution_input_gradient", nullptr,
    [](std::span<const TensorType> inputs, const TensorType&) { return convolution_cost(inputs[1], inputs[0]); }};
const Operation convolution_weight_gradient_operation{
    "convolution_weight_gradient", nullptr,
    [](std::span<const TensorType> inputs, const TensorType& output) { return convolution_cost(output, inputs[1]); }};
const Operation convolution_bias_gradient_operation{"convolution_bias_gradient"};

Tensor confine(const Tensor& x, const Tensor& support) {
  constexpr int depth = 4;
  return !support || is_confined(Origin(x), Origin(support), depth) ? x : where(support, x, 0);
}

ConvolutionSizes convolution_sizes(const KernelRequest& request) {
  const Shape& first = request.inputs[0].shape;
  const Shape& second = request.inputs[1].shape;
  const Shape& output = request.output.shape;
  const int stride = request.attributes.as<ConvolutionSettings>().stride;
  if (request.operation == &convolution_operation) return sizes_from(first, second, output, stride);
  if (request.operation == &convolution_input_gradient_operation) return sizes_from(output, second, first, stride);
  return sizes_from(first, output, second, stride);
}

}  // namespace detail

Tensor convolve(const Tensor& image, const Tensor& weights, const Tensor& bias, int stride, const Tensor& support) {
  using detail::refuse;
  const Shape lattice = image.shape(), kernel = weights.shape();
  if (lattice.rank() != 5 || kernel.rank() != 5 || lattice[4] != kernel[4] || !lattice.size() || !kernel.size()) {
    refuse("convolve: an image [B, D, H, W, C] needs weights [outputs, kd, kh, kw, C], but they are {} and {}",
           lattice.text(), kernel.text());
  }
  if (kernel[1] * kernel[2] * kernel[3] % 2 == 0) refuse("convolve: the kernel of {} must be odd", kernel.text());
  if (stride < 1) refuse("convolve: the stride must be at least 1, not {}", stride);
  if (bias && bias.shape() != Shape{kernel[0]}) {
    refuse("convolve: the weights {} need a bias of [{}], not {}", kernel.text(), kernel[0], bias.shape().text());
  }
  if (image.dtype() == DType::int32 || weights.dtype() != image.dtype() || (bias && bias.dtype() != image.dtype())) {
    refuse("convolve: the image, the weights and the bias must share one floating-point type");
  }
  if (const Shape one = lattice.with(0, 1).with(4, 1); support && support.type() != TensorType{one, image.dtype()}) {
    refuse("convolve: the image {} needs a support of {} in its own type, not {} {}", lattice.text(), one.text(),
           name_of(support.dtype()), support.shape().text());
  }

  Shape result = lattice.with(4, kernel[0]);
  for (int axis = 1; axis <= 3; ++axis) result[axis] = detail::divide_up<Index>(lattice[axis], stride);
  const TensorType type{result, image.dtype()};
  const Tensor source = detail::confine(image, support);
  // cuDNN has no such fusions, so on a GPU they stay operations of their own.
  if (std::string_view(detail::Origin(image).backend().name()) != "cpu") {
    const Tensor plain = detail::record_pass(detail::convolution_operation, {source, weights, bias}, type, {stride});
    return stride == 1 ? detail::confine(plain, support) : plain;
  }
  // What feeds a strided layer has other readers as a rule, and is stored for them anyway.
  const Tensor argument = stride == 1 ? detail::silu_argument(source) : Tensor();
  return detail::record_pass(
      detail::convolution_operation, {argument ? argument : source, weights, bias, support}, type,
      {.stride = stride, .activated = bool(argument), .confined = bool(support), .sums_bias = bias && stride == 1});
}

}  // namespace fempinn
