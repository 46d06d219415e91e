#include <fempinn/cpu/element_kernels.hpp>
#include <fempinn/fem/element_operations.hpp>

namespace fempinn::detail::cpu {

std::vector<KernelEntry> element_kernels() {
  return {{&element_force_operation, tuned_element_kernel, reference_element_kernel},
          {&element_strain_operation, tuned_element_kernel, reference_element_kernel},
          {&element_work_operation, tuned_element_kernel, reference_element_kernel}};
}

}  // namespace fempinn::detail::cpu
