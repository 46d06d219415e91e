#include <fempinn/cuda/kernels.hpp>

namespace fempinn::detail::cuda {

std::vector<KernelEntry> sparse_kernels() { return {}; }

}  // namespace fempinn::detail::cuda
