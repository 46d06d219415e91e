#include <fempinn/cuda/entry_points.cuh>
#include <fempinn/cuda/network.hpp>

namespace fempinn::detail::cuda {

FEMPINN_THREAD_KERNEL(AddBias<float>);
FEMPINN_THREAD_KERNEL(AddBias<double>);
FEMPINN_THREAD_KERNEL(Resample<float>);
FEMPINN_THREAD_KERNEL(Resample<double>);
FEMPINN_THREAD_KERNEL(OrthonormalizeRound<float>);
FEMPINN_THREAD_KERNEL(OrthonormalizeRound<double>);

}  // namespace fempinn::detail::cuda
