#include <fempinn/cuda/convolution.hpp>
#include <fempinn/cuda/lstm.hpp>
#include <fempinn/cuda/network.hpp>
#include <fempinn/nn/convolution.hpp>
#include <fempinn/nn/convolution_operation.hpp>
#include <fempinn/nn/lstm_operation.hpp>
#include <fempinn/nn/upsample_operation.hpp>

namespace fempinn::detail::cuda {
namespace {

std::unique_ptr<Kernel> resample_kernel(const KernelRequest& request, const Gpu& gpu) {
  const Shape source = request.inputs[0].shape, target = request.output.shape;
  const bool adjoint = request.operation == &upsample_adjoint_operation;
  return with_real(request.output.dtype, [&]<class Real>(Real) {
    return make_kernel([=, stream = gpu.stream](const Buffers& buffers) {
      Resample<Real> body{buffers.input<Real>(0), buffers.result<Real>(), adjoint, Divisor(target[4])};
      for (int axis = 0; axis < 3; ++axis) {
        body.target_extents[axis] = Divisor(target[axis + 1]);
        body.source_extents[axis] = Divisor(source[axis + 1]);
      }
      stream.launch(target.size(), body);
    });
  });
}

std::unique_ptr<Kernel> orthonormalize_kernel(const KernelRequest& request, const Gpu& gpu) {
  const Index size = request.output.shape[1], rows = request.output.shape[0] * size;
  return with_real(request.output.dtype, [&]<class Real>(Real) {
    return make_kernel(
        [=, stream = gpu.stream](const Buffers& buffers) {
          using Kind = typename OrthonormalizeRound<Real>::Kind;
          auto* lengths = static_cast<double*>(buffers.workspace);
          const auto round = [&](Kind kind, Index pivot) {
            stream.launch(rows, OrthonormalizeRound<Real>{buffers.input<Real>(0), buffers.result<Real>(),
                                                          lengths + rows, lengths, Divisor(size), kind, pivot});
          };
          round(Kind::measure, 0);
          round(Kind::place, 0);
          for (Index pivot = 0; pivot + 1 < size; ++pivot) round(Kind::project, pivot);
          round(Kind::normalize, 0);
        },
        rows * (size + 1) * sizeof(double));
  });
}

}  // namespace

std::vector<KernelEntry> network_kernels() {
  return {
      {&convolution_operation, convolution_kernel},
      {&convolution_input_gradient_operation, convolution_kernel},
      {&convolution_weight_gradient_operation, convolution_kernel},
      {&upsample_operation, resample_kernel},
      {&upsample_adjoint_operation, resample_kernel},
      {&orthonormalize_operation, orthonormalize_kernel},
      {&lstm_operation, lstm_kernel},
      {&lstm_backward_operation, lstm_kernel},
  };
}

}  // namespace fempinn::detail::cuda
