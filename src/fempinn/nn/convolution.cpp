#include <fempinn/nn/convolution.hpp>

#include <fempinn/autodiff/reduction.hpp>
#include <fempinn/autodiff/tape.hpp>
#include <fempinn/core/fail.hpp>

namespace fempinn {
namespace detail {
namespace {

Tensor convolution_derivative(const Adjoint& adjoint, int input) {
  const Tensor& gradient = adjoint.gradient;
  const Tensor& image = adjoint.inputs[0];
  const Tensor& weights = adjoint.inputs[1];
  Tape& tape = gradient.tape();
  switch (input) {
    case 0:
      return tape.record(convolution_input_gradient_operation, {gradient, weights}, image.type(), adjoint.attributes);
    case 1:
      return tape.record(convolution_weight_gradient_operation, {image, gradient}, weights.type(), adjoint.attributes);
    default:
      return sum(gradient, {0, 1, 2, 3});
  }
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

ConvolutionSizes convolution_sizes(const KernelRequest& request) {
  const Shape& first = request.inputs[0].shape;
  const Shape& second = request.inputs[1].shape;
  const Shape& output = request.output.shape;
  const int stride = request.attributes.as<int>();
  if (request.operation == &convolution_operation) return sizes_from(first, second, output, stride);
  if (request.operation == &convolution_input_gradient_operation) return sizes_from(output, second, first, stride);
  return sizes_from(first, output, second, stride);
}

}  // namespace detail

Tensor convolve(const Tensor& image, const Tensor& weights, const Tensor& bias, int stride) {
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

  Shape result = lattice.with(4, kernel[0]);
  for (int axis = 1; axis <= 3; ++axis) result[axis] = detail::divide_up<Index>(lattice[axis], stride);
  const std::array inputs{image, weights, bias};
  return image.tape().record(detail::convolution_operation, std::span(inputs).first(bias ? 3 : 2),
                             {result, image.dtype()}, detail::Attributes(stride));
}

}  // namespace fempinn
