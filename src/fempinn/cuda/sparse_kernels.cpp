#include <algorithm>

#include <fempinn/cuda/kernels.hpp>
#include <fempinn/cuda/sparse.hpp>

namespace fempinn::detail::cuda {
namespace {

template <class Real>
SparseRows<Real> sparse_rows_in(const Buffers& buffers) {
  return {buffers.input<std::int32_t>(1), buffers.input<std::int32_t>(2), buffers.input<Real>(3)};
}

Index mean_row_length(const KernelRequest& request) {
  return request.inputs[2].shape.size() / std::max<Index>(request.output.shape[1], 1);
}

std::unique_ptr<Kernel> sparse_product_kernel(const KernelRequest& request, const Gpu& gpu) {
  const Shape x = request.inputs[0].shape, y = request.output.shape;
  const Team team = y.size() < gpu.busy_threads() ? gpu.team_for(y.size(), mean_row_length(request)) : Team::thread;
  return with_real(request.output.dtype, [&]<class Real>(Real) {
    return make_kernel([=, stream = gpu.stream](const Buffers& buffers) {
      stream.reduce(y.size(), team,
                    SparseProduct<Real>{sparse_rows_in<Real>(buffers), buffers.input<Real>(0), buffers.result<Real>(),
                                        Divisor(y[2]), Divisor(y[1]), x[1]});
    });
  });
}

std::unique_ptr<Kernel> block_product_kernel(const KernelRequest& request, const Gpu& gpu) {
  const Shape x = request.inputs[0].shape, y = request.output.shape;
  const bool has_addend = request.inputs.size() == 5;
  return with_real(request.output.dtype, [&]<class Real>(Real) {
    const Index groups = divide_up<Index>(y[0], BlockProduct<Real>::group), teams = y[1] * (y[2] / 3) * groups;
    // A level of the direct solve has an addend, and all its blocks in a small part of the rows.
    Team team = gpu.team_for(teams, mean_row_length(request) * (has_addend ? 8 : 2));
    if (has_addend && gpu.has_room(teams, Team::warp)) team = std::max(team, Team::warp);
    return make_kernel([=, stream = gpu.stream](const Buffers& buffers) {
      stream.reduce(
          teams, team,
          BlockProduct<Real>{sparse_rows_in<Real>(buffers), buffers.input<Real>(0),
                             has_addend ? buffers.input<Real>(4) : nullptr, buffers.result<Real>(), Divisor(groups),
                             Divisor(y[2] / 3), static_cast<int>(y[2]), static_cast<int>(x[2]), y[0], y[1], x[1]});
    });
  });
}

}  // namespace

std::vector<KernelEntry> sparse_kernels() {
  return {{&sparse_product_operation, sparse_product_kernel}, {&block_product_operation, block_product_kernel}};
}

}  // namespace fempinn::detail::cuda
