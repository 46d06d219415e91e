#include <fempinn/cuda/entry_points.cuh>
#include <fempinn/fem/voxel/calls.hpp>

namespace fempinn::detail::cuda {

FEMPINN_THREAD_KERNEL(StencilCall<float, float, 1>);
FEMPINN_THREAD_KERNEL(StencilCall<float, float, 3>);
FEMPINN_THREAD_KERNEL(StencilCall<double, float, 1>);
FEMPINN_THREAD_KERNEL(StencilCall<double, float, 3>);
FEMPINN_THREAD_KERNEL(StencilCall<double, double, 1>);
FEMPINN_THREAD_KERNEL(StencilCall<double, double, 3>);

FEMPINN_THREAD_KERNEL(WorkCall<float, float, 1>);
FEMPINN_THREAD_KERNEL(WorkCall<float, float, 3>);
FEMPINN_THREAD_KERNEL(WorkCall<double, double, 1>);
FEMPINN_THREAD_KERNEL(WorkCall<double, double, 3>);

FEMPINN_THREAD_KERNEL(TransferCall<float, float>);
FEMPINN_THREAD_KERNEL(TransferCall<double, double>);

}  // namespace fempinn::detail::cuda
