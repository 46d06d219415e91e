#include <fempinn/autodiff/primitives.hpp>
#include <fempinn/cpu/tensor/factories.hpp>

namespace fempinn::detail::cpu {

std::vector<KernelEntry> tensor_kernels() {
  return {
      {&loop_operation, reference_loop, reference_loop},
      {&concatenate_operation, reference_concatenate, reference_concatenate},
      {&gather_operation, reference_gather, reference_gather},
      {&scatter_add_operation, reference_scatter_add, reference_scatter_add},
      {&matmul_operation, reference_matmul, reference_matmul},
  };
}

}  // namespace fempinn::detail::cpu
