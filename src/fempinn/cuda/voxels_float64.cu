#include <fempinn/cuda/entry_points.cuh>
#include <fempinn/cuda/voxels.hpp>

namespace fempinn::detail::cuda {

FEMPINN_MARCH_KERNEL(StencilMarch<double, double, 1, false>);
FEMPINN_MARCH_KERNEL(StencilMarch<double, double, 3, false>);
FEMPINN_MARCH_KERNEL(StencilMarch<double, double, 1, true>);
FEMPINN_MARCH_KERNEL(StencilMarch<double, double, 3, true>);
FEMPINN_MARCH_KERNEL(StencilMarch<double, float, 1, true>);
FEMPINN_MARCH_KERNEL(StencilMarch<double, float, 3, true>);

FEMPINN_THREAD_KERNEL(WorkCall<double, double, 1>);
FEMPINN_THREAD_KERNEL(WorkCall<double, double, 3>);
FEMPINN_THREAD_KERNEL(TransferCall<double, double>);

}  // namespace fempinn::detail::cuda
