// A thread computes one place, so a warp reads and writes four whole packs.
#include <fempinn/cuda/kernels.hpp>
#include <fempinn/fem/voxel/calls.hpp>

namespace fempinn::detail::cuda {
namespace {

template <template <class, class, int> class Call, class Work, class Real, class Operands>
std::unique_ptr<Kernel> each_node(const KernelRequest& request, const Gpu& gpu, Operands operands) {
  return make_kernel([=, stream = gpu.stream, is_scalar = request.inputs[0].shape[0] == 1](const Buffers& buffers) {
    const auto own = operands(buffers);
    is_scalar ? stream.launch(own.packs.size, Call<Work, Real, 1>{own})
              : stream.launch(own.packs.size, Call<Work, Real, 3>{own});
  });
}

std::unique_ptr<Kernel> voxel_stencil_kernel(const KernelRequest& request, const Gpu& gpu) {
  const bool has_gradient = (request.attributes.as<StencilForm>().terms & StencilForm::has_gradient) != 0;
  return with_real(request.output.dtype, [&]<class Real>(Real) {
    const auto operands = stencil_operands<Real>(request);
    return has_gradient ? each_node<StencilCall, double, Real>(request, gpu, operands)
                        : each_node<StencilCall, Real, Real>(request, gpu, operands);
  });
}

std::unique_ptr<Kernel> voxel_work_kernel(const KernelRequest& request, const Gpu& gpu) {
  return with_real(request.output.dtype, [&]<class Real>(Real) {
    return each_node<WorkCall, Real, Real>(request, gpu, work_operands<Real>(request));
  });
}

std::unique_ptr<Kernel> voxel_transfer_kernel(const KernelRequest& request, const Gpu& gpu) {
  return with_real(request.output.dtype, [&]<class Real>(Real) {
    return make_kernel([operands = transfer_operands<Real>(request), size = request.output.shape.size(),
                        stream = gpu.stream](const Buffers& buffers) {
      stream.launch(size, TransferCall<Real, Real>{operands(buffers)});
    });
  });
}

}  // namespace

std::vector<KernelEntry> voxel_kernels() {
  return {{&voxel_stencil_operation, voxel_stencil_kernel},
          {&voxel_work_operation, voxel_work_kernel},
          {&voxel_transfer_operation, voxel_transfer_kernel}};
}

}  // namespace fempinn::detail::cuda
