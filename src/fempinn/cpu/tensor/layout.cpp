// Concatenate, gather and scatter-add see a tensor as [outer, extent, inner], and move runs of `inner` values.
#include <algorithm>
#include <cstring>

#include <fempinn/cpu/tensor/block_copy.hpp>
#include <fempinn/cpu/tensor/factories.hpp>

namespace fempinn::detail::cpu {
namespace {

constexpr Index moved_values_per_task = 1 << 15;

/// Calls body(first row, last row, first column, last column) over a matrix, in pieces that are worth a task.
void for_matrix_pieces(ThreadPool& pool, Index rows, Index columns, Index values_per_column,
                       FunctionRef<void(Index, Index, Index, Index)> body) {
  const Index width = std::min(columns, divide_up(moved_values_per_task, values_per_column));
  const Index height = divide_up(moved_values_per_task, width * values_per_column);
  const Index across = divide_up(columns, width);
  pool.for_each(divide_up(rows, height) * across, [&](Index task, int) {
    const Index row = task / across * height;
    const Index column = task % across * width;
    body(row, std::min(rows, row + height), column, std::min(columns, column + width));
  });
}

struct IndexedSizes {
  Index outer, extent, count, inner;
};

IndexedSizes indexed_sizes(const KernelRequest& request, const Shape& indexed) {
  const int axis = request.attributes.as<int>();
  return {indexed.outer(axis), indexed[axis], request.inputs[1].shape.size(), indexed.inner(axis)};
}

/// Values move as bits, so only their size matters. `short_run` is `inner`, if that is known when compiling.
template <Index bytes, Index short_run>
void gather_runs(const std::byte* source, const std::int32_t* indices, Index count, const IndexedSizes& sizes,
                 std::byte* target) {
  const Index run = bytes * (short_run > 0 ? short_run : sizes.inner);
  for (Index k = 0; k < count; ++k, target += run) {
    if (indices[k] >= 0 && indices[k] < sizes.extent) {
      std::memcpy(target, source + indices[k] * run, run);
    } else {
      std::memset(target, 0, run);
    }
  }
}

template <Index bytes>
auto choose_gather(Index inner) {
  return inner == 1 ? gather_runs<bytes, 1> : inner == 3 ? gather_runs<bytes, 3> : gather_runs<bytes, 0>;
}

template <class Real>
void add_run(const Real* __restrict source, Real* __restrict target, Index count) {
  // Pieces of a fixed length, which the compiler makes vector additions.
  constexpr Index piece = 4;
  Index i = 0;
  for (; i + piece <= count; i += piece) {
    for (Index lane = 0; lane < piece; ++lane) target[i + lane] += source[i + lane];
  }
  for (; i < count; ++i) target[i] += source[i];
}

}  // namespace

std::unique_ptr<Kernel> tuned_concatenate(const KernelRequest& request, ThreadPool& pool) {
  const int axis = request.attributes.as<int>();
  std::vector<Index> starts{0};
  for (const TensorType& part : request.inputs)
    starts.push_back(starts.back() + part.shape[axis] * part.shape.inner(axis));
  const DType dtype = request.output.dtype;
  return make_kernel([&pool, starts, dtype, rows = request.output.shape.outer(axis)](const Buffers& buffers) {
    const Index width = starts.back();
    for_matrix_pieces(pool, rows, width, 1, [&](Index top, Index bottom, Index left, Index right) {
      for (int part = 0; part + 1 < std::ssize(starts); ++part) {
        const Index first = std::max(left, starts[part]);
        const Index last = std::min(right, starts[part + 1]);
        if (first >= last) continue;
        const Index part_width = starts[part + 1] - starts[part];
        block_copy(dtype, dtype)(
            buffers.input<std::byte>(part) + (top * part_width + first - starts[part]) * size_of(dtype),
            buffers.result<std::byte>() + (top * width + first) * size_of(dtype),
            {bottom - top, last - first, part_width, 1, width});
      }
    });
  });
}

std::unique_ptr<Kernel> tuned_gather(const KernelRequest& request, ThreadPool& pool) {
  const IndexedSizes sizes = indexed_sizes(request, request.inputs[0].shape);
  const auto bytes = static_cast<Index>(size_of(request.output.dtype));
  const auto gather = bytes == 4 ? choose_gather<4>(sizes.inner) : choose_gather<8>(sizes.inner);
  return make_kernel([&pool, sizes, gather, run = bytes * sizes.inner](const Buffers& buffers) {
    for_matrix_pieces(
        pool, sizes.outer, sizes.count, sizes.inner, [&](Index top, Index bottom, Index first, Index last) {
          for (Index outer = top; outer < bottom; ++outer) {
            gather(buffers.input<std::byte>(0) + outer * sizes.extent * run, buffers.input<std::int32_t>(1) + first,
                   last - first, sizes, buffers.result<std::byte>() + (outer * sizes.count + first) * run);
          }
        });
  });
}

std::unique_ptr<Kernel> tuned_scatter_add(const KernelRequest& request, ThreadPool& pool) {
  const IndexedSizes sizes = indexed_sizes(request, request.output.shape);
  // A task owns some of the targets and passes over all the indices, so each sum keeps its order on any number of
  // threads. It may therefore split by that number, which keeps the passes few.
  const Index worthwhile = divide_up(sizes.count * sizes.inner, moved_values_per_task);
  const Index shares =
      std::max<Index>(1, std::min({divide_up<Index>(pool.size(), sizes.outer), worthwhile, sizes.extent}));
  const Index grain = divide_up(moved_values_per_task, (sizes.count + sizes.extent) * sizes.inner);
  return with_real(request.output.dtype, [&](auto real) {
    using Real = decltype(real);
    return make_kernel([&pool, sizes, shares, grain](const Buffers& buffers) {
      const auto* indices = buffers.input<std::int32_t>(1);
      pool.for_ranges(sizes.outer * shares, grain, [&](Index begin, Index end) {
        for (Index task = begin; task < end; ++task) {
          const Index first = task % shares * sizes.extent / shares;
          const Index last = (task % shares + 1) * sizes.extent / shares;
          const Real* source = buffers.input<Real>(0) + task / shares * sizes.count * sizes.inner;
          Real* target = buffers.result<Real>() + task / shares * sizes.extent * sizes.inner;
          std::fill(target + first * sizes.inner, target + last * sizes.inner, Real{0});
          for (Index k = 0; k < sizes.count; ++k, source += sizes.inner) {
            if (indices[k] >= first && indices[k] < last)
              add_run(source, target + indices[k] * sizes.inner, sizes.inner);
          }
        }
      });
    });
  });
}

}  // namespace fempinn::detail::cpu
