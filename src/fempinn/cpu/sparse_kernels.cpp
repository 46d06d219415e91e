#include <fempinn/cpu/sparse_kernels.hpp>

#include <algorithm>

#include <fempinn/cpu/kernels.hpp>

namespace fempinn::detail::cpu {
namespace {

/// A kernel that hands `compute` the operands of either sparse operation.
template <class Compute>
std::unique_ptr<Kernel> sparse_kernel(const KernelRequest& request, Compute compute) {
  const Shape x = request.inputs[0].shape;
  const Shape y = request.output.shape;
  const bool adds = request.inputs.size() == 5;
  return with_real(request.output.dtype, [&]<class Real>(Real) {
    return make_kernel([=](const Buffers& buffers) {
      compute(
          SparseProduct<Real>{{buffers.input<std::int32_t>(1), buffers.input<std::int32_t>(2), buffers.input<Real>(3)},
                              buffers.input<Real>(0),
                              adds ? buffers.input<Real>(4) : nullptr,
                              buffers.result<Real>(),
                              y[0],
                              y[1],
                              x[1],
                              static_cast<int>(y[2]),
                              static_cast<int>(x[2])});
    });
  });
}

/// Sets each value of the output to value(x of its sample, row, i, place).
template <class Real, class Value>
void for_each_sparse_value(const SparseProduct<Real>& product, Value value) {
  Index place = 0;
  for (Index sample = 0; sample < product.batch; ++sample) {
    const Real* x = product.x + sample * product.columns * product.width;
    for (Index row = 0; row < product.rows; ++row) {
      for (int i = 0; i < product.height; ++i, ++place) product.y[place] = value(x, row, i, place);
    }
  }
}

std::unique_ptr<Kernel> reference_sparse_product(const KernelRequest& request, ThreadPool&) {
  return sparse_kernel(request, [](const auto& product) {
    for_each_sparse_value(product, [&](const auto* x, Index row, int channel, Index) {
      return sparse_row<double>(product.matrix, row, x + channel, product.width);
    });
  });
}

std::unique_ptr<Kernel> reference_block_product(const KernelRequest& request, ThreadPool&) {
  return sparse_kernel(request, [](const auto& product) {
    for_each_sparse_value(product, [&](const auto* x, Index row, int i, Index place) {
      return block_row<double>(product.matrix, product.height, product.width, row, i, x,
                               product.addend ? product.addend[place] : 0);
    });
  });
}

/// Shares out runs of rows that cost about the same. One task sums a whole row, so the division changes no bits.
void for_balanced_rows(ThreadPool& pool, const std::int32_t* starts, Index rows, Index work_per_entry,
                       FunctionRef<void(Index, Index)> body) {
  constexpr Index least_work = 1 << 16;
  const Index cost = starts[rows] + rows;
  const Index tasks = std::clamp<Index>(cost * work_per_entry / least_work, 1, 4 * pool.size());
  const auto first_row = [&](Index task) {
    const auto is_before = [&](const std::int32_t& start) { return start + (&start - starts) < cost * task / tasks; };
    return std::partition_point(starts, starts + rows, is_before) - starts;
  };
  pool.for_each(tasks, [&](Index task, int) { body(first_row(task), first_row(task + 1)); });
}

std::unique_ptr<Kernel> tuned_sparse_product(const KernelRequest& request, ThreadPool& pool) {
  return sparse_kernel(request, [&pool](const auto& product) {
    for_balanced_rows(pool, product.matrix.starts, product.rows, product.batch * (product.width + 8),
                      [&](Index begin, Index end) { sparse_product_rows(product, begin, end); });
  });
}

std::unique_ptr<Kernel> tuned_block_product(const KernelRequest& request, ThreadPool& pool) {
  return sparse_kernel(request, [&pool](const auto& product) {
    for_balanced_rows(pool, product.matrix.starts, product.rows, product.batch * product.height * product.width,
                      [&](Index begin, Index end) { block_product_rows(product, begin, end); });
  });
}

}  // namespace

std::vector<KernelEntry> sparse_kernels() {
  return {{&sparse_product_operation, tuned_sparse_product, reference_sparse_product},
          {&block_product_operation, tuned_block_product, reference_block_product}};
}

}  // namespace fempinn::detail::cpu
