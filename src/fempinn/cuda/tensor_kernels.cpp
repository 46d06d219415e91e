#include <fempinn/autodiff/loop.hpp>
#include <fempinn/autodiff/primitives.hpp>
#include <fempinn/cuda/kernels.hpp>
#include <fempinn/cuda/layout.hpp>
#include <fempinn/cuda/loop.hpp>
#include <fempinn/cuda/matmul.hpp>

namespace fempinn::detail::cuda {
namespace {

std::unique_ptr<Kernel> fused_loop_kernel(const KernelRequest& request, const Gpu& gpu) {
  return loop_kernel(*request.loop, gpu, request.workspace_cap);
}

std::unique_ptr<Kernel> concatenate_kernel(const KernelRequest& request, const Gpu& gpu) {
  return with_real(request.output.dtype, [&]<class Word>(Word) {
    const int axis = request.attributes.as<int>();
    const auto width = [&](const Shape& shape) { return shape[axis] * shape.inner(axis); };
    Concatenate<Word> layout{{}, {}, Divisor(width(request.output.shape))};
    for (std::size_t k = 0; k < request.inputs.size(); ++k) layout.widths[k] = width(request.inputs[k].shape);
    return make_kernel([layout, stream = gpu.stream, size = request.output.shape.size()](const Buffers& buffers) {
      Concatenate<Word> body = layout;
      for (int k = 0; k < max_inputs; ++k) body.parts[k] = buffers.input<Word>(k);
      body.output = buffers.result<Word>();
      stream.launch(size, body);
    });
  });
}

std::unique_ptr<Kernel> gather_kernel(const KernelRequest& request, const Gpu& gpu) {
  const int axis = request.attributes.as<int>();
  const Shape shape = request.output.shape;
  const Index extent = request.inputs[0].shape[axis];
  return with_real(request.output.dtype, [&]<class Word>(Word) {
    return make_kernel([=, stream = gpu.stream](const Buffers& buffers) {
      stream.launch(shape.size(),
                    Gather<Word>{buffers.input<Word>(0), buffers.input<std::int32_t>(1), buffers.result<Word>(),
                                 Divisor(shape.inner(axis)), Divisor(shape[axis]), extent});
    });
  });
}

/// `scratch` holds 2 count keys. Returns the half that the sorted ones end up in.
const std::uint64_t* sort_scatter_keys(const Stream& stream, const std::int32_t* indices, Index count, void* scratch) {
  auto* keys = static_cast<std::uint64_t*>(scratch);
  std::uint64_t* spare = keys + count;
  stream.launch(count, SortRuns{indices, keys, count});
  for (Index run = SortRuns::run; run < count; run *= 2) {
    stream.launch(count, MergeRuns{keys, spare, count, run});
    std::swap(keys, spare);
  }
  return keys;
}

std::unique_ptr<Kernel> scatter_add_kernel(const KernelRequest& request, const Gpu& gpu) {
  const int axis = request.attributes.as<int>();
  const Shape shape = request.output.shape;
  const Index count = request.inputs[1].shape.size();
  return with_real(request.output.dtype, [&]<class Real>(Real) {
    return make_kernel(
        [=, stream = gpu.stream](const Buffers& buffers) {
          const auto* keys = sort_scatter_keys(stream, buffers.input<std::int32_t>(1), count, buffers.workspace);
          stream.launch(shape.size(), SumScattered<Real>{buffers.input<Real>(0), keys, buffers.result<Real>(),
                                                         Divisor(shape.inner(axis)), Divisor(shape[axis]), count});
        },
        2 * count * sizeof(std::uint64_t));
  });
}

std::unique_ptr<Kernel> matmul_kernel(const KernelRequest& request, const Gpu& gpu) {
  const auto transposed = request.attributes.as<Transposed>();
  const bool left = transposes(transposed, Transposed::left), right = transposes(transposed, Transposed::right);
  const Shape& shape = request.output.shape;
  const Index rows = shape[-2], columns = shape[-1], depth = request.inputs[0].shape[left ? -2 : -1];
  return with_real(request.output.dtype, [&]<class Real>(Real) {
    const Index row_tiles = divide_up<Index>(rows, Matmul<Real>::side);
    const Index column_tiles = divide_up<Index>(columns, Matmul<Real>::side);
    const Index batches = shape.rank() == 3 ? shape[0] : 1, tiles = batches * row_tiles * column_tiles;
    // Joining a tile costs as much as several terms, so each member gets a few.
    const Index length = depth / 4;
    const Team team = tiles < gpu.busy_threads() / 4 ? gpu.team_for(tiles, length) : Team::thread;
    const Index shares = affordable_shares(team == Team::block ? gpu.shares_for(tiles, length) : 1,
                                           request.output.bytes(), request.workspace_cap);
    const DType dtype = request.output.dtype;
    return shared_reduction_kernel(
        {shares, shape.size(), dtype, dtype}, gpu, [=, stream = gpu.stream](const Buffers& buffers) {
          stream.reduce(tiles * shares, team,
                        Matmul<Real>{{buffers.input<Real>(0), rows, left ? 1 : depth, left ? rows : 1},
                                     {buffers.input<Real>(1), columns, right ? depth : 1, right ? 1 : columns},
                                     buffers.result<Real>(),
                                     depth,
                                     shares,
                                     Divisor(row_tiles),
                                     Divisor(column_tiles),
                                     Divisor(batches)});
        });
  });
}

}  // namespace

std::vector<KernelEntry> tensor_kernels() {
  return {
      {&loop_operation, fused_loop_kernel}, {&concatenate_operation, concatenate_kernel},
      {&gather_operation, gather_kernel},   {&scatter_add_operation, scatter_add_kernel},
      {&matmul_operation, matmul_kernel},
  };
}

}  // namespace fempinn::detail::cuda
