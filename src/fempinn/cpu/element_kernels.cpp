#include <fempinn/cpu/kernels.hpp>

namespace fempinn::detail::cpu {

std::vector<KernelEntry> element_kernels() { return {}; }

}  // namespace fempinn::detail::cpu
