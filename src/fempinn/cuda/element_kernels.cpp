#include <fempinn/cuda/kernels.hpp>

namespace fempinn::detail::cuda {

std::vector<KernelEntry> element_kernels() { return {}; }

}  // namespace fempinn::detail::cuda
