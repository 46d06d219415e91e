#include <fempinn/cpu/network/factories.hpp>
#include <fempinn/nn/convolution.hpp>
#include <fempinn/nn/convolution_operation.hpp>
#include <fempinn/nn/orthonormalize.hpp>
#include <fempinn/nn/upsample.hpp>
#include <fempinn/nn/upsample_operation.hpp>

namespace fempinn::detail::cpu {

std::vector<KernelEntry> network_kernels() {
  return {
      {&convolution_operation, tuned_convolution, reference_convolution},
      {&convolution_input_gradient_operation, tuned_convolution, reference_convolution},
      {&convolution_weight_gradient_operation, tuned_convolution, reference_convolution},
      {&convolution_bias_gradient_operation, bias_gradient_kernel, bias_gradient_kernel},
      {&upsample_operation, tuned_upsample, reference_upsample},
      {&upsample_adjoint_operation, tuned_upsample, reference_upsample},
      {&orthonormalize_operation, orthonormalize_kernel, orthonormalize_kernel},
  };
}

}  // namespace fempinn::detail::cpu
