#include <fempinn/autodiff/loop.hpp>
#include <fempinn/autodiff/primitives.hpp>
#include <fempinn/cpu/tensor/factories.hpp>
#include <fempinn/nn/lstm_operation.hpp>

namespace fempinn::detail::cpu {

std::vector<KernelEntry> tensor_kernels() {
  return {
      {&loop_operation, tuned_loop, reference_loop},
      {&concatenate_operation, tuned_concatenate, reference_concatenate},
      {&gather_operation, tuned_gather, reference_gather},
      {&scatter_add_operation, tuned_scatter_add, reference_scatter_add},
      {&matmul_operation, tuned_matmul, reference_matmul},
      {&lstm_operation, tuned_lstm, reference_lstm},
      {&lstm_backward_operation, tuned_lstm_backward, reference_lstm_backward},
  };
}

}  // namespace fempinn::detail::cpu
