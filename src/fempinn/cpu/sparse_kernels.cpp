#include <fempinn/cpu/kernels.hpp>

namespace fempinn::detail::cpu {

std::vector<KernelEntry> sparse_kernels() { return {}; }

}  // namespace fempinn::detail::cpu
