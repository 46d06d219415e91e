#include <fempinn/core/fail.hpp>
#include <fempinn/cuda/kernels.hpp>
#include <fempinn/cuda/voxels.hpp>

namespace fempinn::detail::cuda {
namespace {

/// Long runs of planes repeat the least work, as long as there are enough of them to fill the GPU.
int march_depth(Index plane_slots, Index planes, const Gpu& gpu) {
  const Index runs = std::max(divide_up<Index>(planes, 32), gpu.busy_threads() / 2 / plane_slots);
  return static_cast<int>(divide_up(planes, runs));
}

template <class March, class Real>
std::unique_ptr<Kernel> march_kernel(const KernelRequest& request, const Gpu& gpu) {
  const VoxelShape shape = request.attributes.as<StencilForm>().grid.shape();
  if (request.output.shape[1] > std::numeric_limits<std::uint32_t>::max())
    fail(Failure::memory, "a grid of {} nodes is more than a GPU can number", request.output.shape[1]);
  return make_kernel([operands = stencil_operands<Real>(request), stream = gpu.stream,
                      depth = march_depth(March::plane_slots(shape), shape.nodes(2), gpu)](const Buffers& buffers) {
    stream.march(March(operands(buffers), depth));
  });
}

template <class Real, int components>
std::unique_ptr<Kernel> stencil_kernel(const KernelRequest& request, const Gpu& gpu) {
  const std::int32_t terms = request.attributes.as<StencilForm>().terms;
  if (terms == 0) return march_kernel<StencilMarch<Real, Real, components, false>, Real>(request, gpu);
  if (terms & StencilForm::has_gradient)
    return march_kernel<StencilMarch<double, Real, components, true>, Real>(request, gpu);
  return march_kernel<StencilMarch<Real, Real, components, true>, Real>(request, gpu);
}

std::unique_ptr<Kernel> voxel_stencil_kernel(const KernelRequest& request, const Gpu& gpu) {
  return with_real(request.output.dtype, [&]<class Real>(Real) {
    return (request.output.shape[0] == 1 ? stencil_kernel<Real, 1> : stencil_kernel<Real, 3>)(request, gpu);
  });
}

std::unique_ptr<Kernel> voxel_work_kernel(const KernelRequest& request, const Gpu& gpu) {
  return with_real(request.output.dtype, [&]<class Real>(Real) {
    return make_kernel([operands = work_operands<Real>(request), stream = gpu.stream,
                        is_scalar = request.inputs[0].shape[0] == 1](const Buffers& buffers) {
      const WorkOperands<Real> own = operands(buffers);
      is_scalar ? stream.launch(own.packs.size, WorkCall<Real, Real, 1>{own})
                : stream.launch(own.packs.size, WorkCall<Real, Real, 3>{own});
    });
  });
}

std::unique_ptr<Kernel> voxel_transfer_kernel(const KernelRequest& request, const Gpu& gpu) {
  return with_real(request.output.dtype, [&]<class Real>(Real) {
    return make_kernel([operands = transfer_operands<Real>(request), stream = gpu.stream](const Buffers& buffers) {
      for (TransferCall<Real, Real> call{operands(buffers), 0}; call.first_component < call.components;
           call.first_component += call.width)
        stream.launch(call.to.size, call);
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
