#include <fempinn/cpu/kernels.hpp>

namespace fempinn::detail::cpu {

std::vector<KernelEntry> network_kernels() { return {}; }

}  // namespace fempinn::detail::cpu
