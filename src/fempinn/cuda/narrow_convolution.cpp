// Chooses between the kernels of strips.hpp and cuDNN's. The limits are where the two were equally fast on Hopper.
#include <algorithm>
#include <numeric>

#include <fempinn/cuda/convolution.hpp>
#include <fempinn/cuda/loop.hpp>
#include <fempinn/cuda/strips.hpp>
#include <fempinn/nn/convolution.hpp>
#include <fempinn/nn/convolution_operation.hpp>

namespace fempinn::detail::cuda {
namespace {

template <class Lattice>
Lattice strips_of(const ConvolutionSizes& sizes) {
  const auto [depth, height, width] = sizes.image;
  return {Divisor(divide_up<Index>(width, Lattice::length)),
          Divisor(height),
          Divisor(depth),
          static_cast<int>(width),
          static_cast<int>(sizes.kernel[0]),
          static_cast<int>(sizes.kernel[1])};
}

Index lattice_rows(const ConvolutionSizes& sizes) { return sizes.batch * sizes.image[0] * sizes.image[1]; }

template <class Body>
std::unique_ptr<Kernel> strip_convolution(const KernelRequest& request, const Gpu& gpu) {
  const ConvolutionSizes sizes = convolution_sizes(request);
  const auto lattice = strips_of<typename Body::Lattice>(sizes);
  const int reads = static_cast<int>(request.inputs[0].shape[4]), writes = static_cast<int>(request.output.shape[4]);
  const int groups = divide_up(writes, Body::channels_in_group);
  const Index teams = lattice_rows(sizes) * lattice.across.value() * groups;
  return make_kernel([=, has_bias = request.inputs.size() == 3, stream = gpu.stream](const Buffers& buffers) {
    stream.reduce(teams, Body::team,
                  Body{buffers.input<float>(0), buffers.input<float>(1), has_bias ? buffers.input<float>(2) : nullptr,
                       buffers.result<float>(), lattice, Divisor(groups), reads, writes});
  });
}

template <class Body>
std::unique_ptr<Kernel> strip_weight_gradient(const KernelRequest& request, const Gpu& gpu) {
  const ConvolutionSizes sizes = convolution_sizes(request);
  const auto lattice = strips_of<typename Body::Lattice>(sizes);
  const Index members = static_cast<int>(Body::team), strips = lattice_rows(sizes) * lattice.across.value();
  const Index runs = sizes.inputs / lattice.channels_in_run, tap_rows = sizes.kernel[0] * sizes.kernel[1];
  const Index groups = divide_up<Index>(sizes.outputs, Body::channels_in_group), tiles = runs * groups * tap_rows;
  // So many threads have all of a multiprocessor's registers.
  const Index threads = Index{gpu.multiprocessors} * 256;
  const Index shares = affordable_shares(std::min(threads / (tiles * members), strips / members),
                                         request.output.bytes(), request.workspace_cap);
  return shared_reduction_kernel(
      {shares, request.output.shape.size(), DType::float32, DType::float32}, gpu,
      [=, stream = gpu.stream](const Buffers& buffers) {
        stream.reduce(tiles * shares, Body::team,
                      Body{buffers.input<float>(0), buffers.input<float>(1), buffers.result<float>(), lattice,
                           Divisor(runs), Divisor(groups), Divisor(tap_rows), static_cast<int>(sizes.inputs),
                           static_cast<int>(sizes.outputs), strips, shares});
      });
}

}  // namespace

std::unique_ptr<Kernel> narrow_convolution_kernel(const KernelRequest& request, const Gpu& gpu) {
  const ConvolutionSizes sizes = convolution_sizes(request);
  const Index width = sizes.kernel[2], pairs = sizes.inputs * sizes.outputs;
  if (request.output.dtype != DType::float32 || sizes.stride != 1 || width > 3 || pairs > 4096) return nullptr;
  const Index run = std::gcd(std::gcd(sizes.inputs, sizes.outputs), Index{4});

  if (request.operation == &convolution_weight_gradient_operation) {
    // Without TF32, cuDNN's only deterministic engines are ten times slower than this.
    if (gpu.tf32 && pairs > (width == 1 ? 256 : 64 * run)) return nullptr;
    if (width == 1) return strip_weight_gradient<PointWeightGradient>(request, gpu);
    if (run == 4) return strip_weight_gradient<RowWeightGradient<4>>(request, gpu);
    return (run == 2 ? strip_weight_gradient<RowWeightGradient<2>>
                     : strip_weight_gradient<RowWeightGradient<1>>)(request, gpu);
  }

  const bool forward = request.operation == &convolution_operation;
  if (width == 1)
    return forward && run >= 2 && sizes.outputs <= 6 ? strip_convolution<PointConvolution>(request, gpu) : nullptr;
  if (run != 4 || pairs > 256) return nullptr;
  if (forward && sizes.inputs == 4) return strip_convolution<ThinConvolution>(request, gpu);
  // cuDNN's engines take three launches, whatever the size.
  if (gpu.tf32 && lattice_rows(sizes) * sizes.image[2] > 16384) return nullptr;
  return (forward ? strip_convolution<SmallConvolution<false>> : strip_convolution<SmallConvolution<true>>)(request,
                                                                                                            gpu);
}

}  // namespace fempinn::detail::cuda
