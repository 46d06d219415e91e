#include <fempinn/cpu/network/factories.hpp>
#include <fempinn/cpu/network/scratch_slots.hpp>
#include <fempinn/nn/orthonormalize.hpp>

namespace fempinn::detail::cpu {
namespace {

/// `work` holds n (n + 1) values.
template <class Real>
void orthonormalize_matrix(const Real* matrix, Index n, double* work, Real* result) {
  double* lengths = work + n * n;
  for (Index row = 0; row < n; ++row) lengths[row] = row_product(matrix + row * n, matrix + row * n, n);
  for (Index row = 0; row < n; ++row) place_row(matrix, lengths, n, row, work);
  for (Index pivot = 0; pivot < n; ++pivot) {
    for (Index row = pivot + 1; row < n; ++row) project_row(work, n, pivot, row);
  }
  for (Index row = 0; row < n; ++row) normalize_row(work, n, row, result);
}

}  // namespace

std::unique_ptr<Kernel> orthonormalize_kernel(const KernelRequest& request, ThreadPool& pool) {
  const Index count = request.output.shape[0], n = request.output.shape[1];
  const ScratchSlots slots(pool, count, n * (n + 1) * sizeof(double), request.workspace_cap);
  return with_real(request.output.dtype, [&]<class Real>(Real) {
    const auto body = [=](const Buffers& buffers) {
      slots.for_each(count, buffers.workspace, [&](Index matrix, void* work) {
        orthonormalize_matrix(buffers.input<Real>(0) + matrix * n * n, n, static_cast<double*>(work),
                              buffers.result<Real>() + matrix * n * n);
      });
    };
    return make_kernel(body, slots.bytes());
  });
}

}  // namespace fempinn::detail::cpu
