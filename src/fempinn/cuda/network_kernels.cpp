#include <fempinn/cuda/kernels.hpp>

namespace fempinn::detail::cuda {

std::vector<KernelEntry> network_kernels() { return {}; }

}  // namespace fempinn::detail::cuda
