#include <fempinn/cuda/entry_points.cuh>
#include <fempinn/cuda/voxels.hpp>

namespace fempinn::detail::cuda {

FEMPINN_MARCH_KERNEL(StencilMarch<float, float, 1, false>);
FEMPINN_MARCH_KERNEL(StencilMarch<float, float, 3, false>);
FEMPINN_MARCH_KERNEL(StencilMarch<float, float, 1, true>);
FEMPINN_MARCH_KERNEL(StencilMarch<float, float, 3, true>);

FEMPINN_THREAD_KERNEL(WorkCall<float, float, 1>);
FEMPINN_THREAD_KERNEL(WorkCall<float, float, 3>);
FEMPINN_THREAD_KERNEL(TransferCall<float, float>);

}  // namespace fempinn::detail::cuda
