#include <fempinn/cuda/entry_points.cuh>
#include <fempinn/cuda/layout.hpp>

namespace fempinn::detail::cuda {

FEMPINN_THREAD_KERNEL(Concatenate<float>);
FEMPINN_THREAD_KERNEL(Concatenate<double>);
FEMPINN_THREAD_KERNEL(Gather<float>);
FEMPINN_THREAD_KERNEL(Gather<double>);

}  // namespace fempinn::detail::cuda
