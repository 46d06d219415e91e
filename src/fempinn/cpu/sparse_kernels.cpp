#include <fempinn/cpu/sparse_kernels.hpp>

#include <algorithm>
#include <numeric>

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

/// Shares out groups of samples, and runs of rows that cost about the same. One task sums a whole row of a sample, so
/// the division changes no bits.
template <class Real>
void share_out(ThreadPool& pool, const SparseProduct<Real>& product, Index work_per_entry,
               void (*multiply_rows)(const SparseProduct<Real>&, Index, Index)) {
  constexpr Index least_work = 1 << 15;
  // A thread that keeps its own samples through a chain of products finds them in its cache. Each reads the whole
  // matrix then, so it takes at least two, and the matrix must not be much larger than they are.
  const bool is_light =
      product.matrix.starts[product.rows] * work_per_entry < 2 * product.batch * product.rows * product.height;
  const Index groups = is_light && product.batch % 2 == 0 ? std::gcd<Index>(product.batch / 2, pool.size()) : 1;
  const Index samples = product.batch / groups, rows = product.rows;
  const std::int32_t* starts = product.matrix.starts;
  const Index cost = starts[rows] + rows;
  const Index runs = std::clamp<Index>(cost * samples * work_per_entry / least_work, 1, 4 * pool.size() / groups);
  const auto first_row = [&](Index run) {
    const auto is_before = [&](const std::int32_t& start) { return start + (&start - starts) < cost * run / runs; };
    return std::partition_point(starts, starts + rows, is_before) - starts;
  };
  pool.for_each(groups * runs, [&](Index task, int) {
    SparseProduct<Real> part = product;
    const Index first = task / runs * samples;
    part.batch = samples;
    part.x += first * product.columns * product.width;
    part.y += first * rows * product.height;
    if (part.addend) part.addend += first * rows * product.height;
    multiply_rows(part, first_row(task % runs), first_row(task % runs + 1));
  });
}

std::unique_ptr<Kernel> tuned_sparse_product(const KernelRequest& request, ThreadPool& pool) {
  return sparse_kernel(
      request, [&pool](const auto& product) { share_out(pool, product, product.width + 8, sparse_product_rows); });
}

std::unique_ptr<Kernel> tuned_block_product(const KernelRequest& request, ThreadPool& pool) {
  return sparse_kernel(request, [&pool](const auto& product) {
    share_out(pool, product, product.height * product.width, block_product_rows);
  });
}

}  // namespace

std::vector<KernelEntry> sparse_kernels() {
  return {{&sparse_product_operation, tuned_sparse_product, reference_sparse_product},
          {&block_product_operation, tuned_block_product, reference_block_product}};
}

}  // namespace fempinn::detail::cpu
