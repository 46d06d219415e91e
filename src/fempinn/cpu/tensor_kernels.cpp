#include <fempinn/cpu/kernels.hpp>

namespace fempinn::detail::cpu {

std::vector<KernelEntry> tensor_kernels() { return {}; }

}  // namespace fempinn::detail::cpu
