#include <fempinn/cpu/element_kernels.hpp>

#include <algorithm>

#include <fempinn/fem/tabulated/cell_element.hpp>

namespace fempinn::detail::cpu {
namespace {

/// One element after another, with no vectors and no threads.
std::unique_ptr<Kernel> reference_cell_kernel(const KernelRequest& request) {
  return with_real(request.output.dtype, [&](auto real) {
    using T = decltype(real);
    return make_kernel([unbound = CellCall<T>(request)](const Buffers& buffers) {
      const CellCall<T> call = unbound.bound_to(buffers);
      std::fill_n(call.result, call.samples * call.result_stride, T(0));
      with_cell_pass(call, [&](auto pass) {
        for (Index k = 0; k < call.samples * call.elements; ++k) {
          const Index slot = k % call.elements;
          evaluate_cells<pass(), T>(call, k / call.elements, slot, SingleCell<T>(call, slot));
        }
      });
    });
  });
}

std::unique_ptr<Kernel> tuned_for_any_cell(const KernelRequest& request, ThreadPool& pool) {
  return is_tabulated(request) ? tuned_cell_kernel(request, pool) : tuned_element_kernel(request, pool);
}

std::unique_ptr<Kernel> reference_for_any_cell(const KernelRequest& request, ThreadPool& pool) {
  return is_tabulated(request) ? reference_cell_kernel(request) : reference_element_kernel(request, pool);
}

}  // namespace

std::vector<KernelEntry> element_kernels() {
  return {{&element_force_operation, tuned_for_any_cell, reference_for_any_cell},
          {&element_strain_operation, tuned_for_any_cell, reference_for_any_cell},
          {&element_work_operation, tuned_for_any_cell, reference_for_any_cell}};
}

}  // namespace fempinn::detail::cpu
