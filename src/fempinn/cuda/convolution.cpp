#include <fempinn/cuda/convolution.hpp>

#include <fempinn/autodiff/loop.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/cuda/cudnn_convolution.hpp>
#include <fempinn/cuda/loop.hpp>
#include <fempinn/cuda/network.hpp>
#include <fempinn/nn/convolution_operation.hpp>

namespace fempinn::detail::cuda {
namespace {

/// At stride 1 the gradient of the input is a convolution with mirrored and transposed weights, and for few channels
/// cuDNN's forward engines do that up to twice as fast as its backward ones.
std::unique_ptr<Kernel> input_gradient_by_forward_engine(const KernelRequest& request, const Gpu& gpu) {
  const TensorType weights = request.inputs[1];
  const Index outputs = weights.shape[0], inputs = weights.shape[4], taps = weights.shape.inner(0) / inputs;
  const std::size_t weight_bytes = round_up(weights.bytes(), arena_alignment);
  if (request.operation != &convolution_input_gradient_operation ||
      request.attributes.as<ConvolutionSettings>().stride != 1 || taps == 1 || outputs > 16 ||
      weight_bytes > request.workspace_cap) {
    return nullptr;
  }
  const std::array operands{request.inputs[0],
                            TensorType{weights.shape.with(0, inputs).with(4, outputs), weights.dtype}};
  const auto engine = CudnnConvolution::choose({&convolution_operation, request.attributes, operands, request.output,
                                                nullptr, request.workspace_cap - weight_bytes},
                                               gpu);
  if (!engine) return nullptr;

  Loop mirror{weights.dtype, weights.dtype, Reduction::none, 3, {inputs, taps, outputs}, {taps * outputs, outputs, 1}};
  read_one_input(mirror, {weights.dtype, (taps - 1) * inputs, {1, -inputs, taps * inputs}});
  return make_kernel(
      [engine, weight_bytes, mirror = loop_kernel(mirror, gpu)](const Buffers& buffers) {
        mirror->run({{buffers.inputs[1]}, buffers.workspace});
        engine->run({{buffers.inputs[0], buffers.workspace},
                     buffers.output,
                     static_cast<std::byte*>(buffers.workspace) + weight_bytes});
      },
      weight_bytes + engine->workspace_bytes());
}

}  // namespace

std::unique_ptr<Kernel> convolution_kernel(const KernelRequest& request, const Gpu& gpu) {
  if (auto kernel = narrow_convolution_kernel(request, gpu)) return kernel;
  if (auto kernel = input_gradient_by_forward_engine(request, gpu)) return kernel;
  const auto engine = CudnnConvolution::choose(request, gpu);
  if (!engine) {
    fail(Failure::memory, "cuDNN has no deterministic engine for the {} of {} and {} within the workspace allowed",
         request.operation->name, request.inputs[0].shape.text(), request.inputs[1].shape.text());
  }
  const Shape shape = request.output.shape;
  const bool has_bias = request.inputs.size() == 3;
  return with_real(request.output.dtype, [&]<class Real>(Real) {
    return make_kernel(
        [=, stream = gpu.stream](const Buffers& buffers) {
          engine->run(buffers);
          if (!has_bias) return;
          stream.launch(shape.size(), AddBias<Real>{buffers.input<Real>(2), buffers.result<Real>(), Divisor(shape[4])});
        },
        engine->workspace_bytes());
  });
}

}  // namespace fempinn::detail::cuda
