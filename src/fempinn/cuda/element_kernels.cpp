#include <algorithm>

#include <fempinn/cuda/elements.hpp>
#include <fempinn/cuda/kernels.hpp>
#include <fempinn/cuda/tabulated_cells.hpp>

namespace fempinn::detail::cuda {
namespace {

/// Launches of this many corner bytes fill any GPU, so further samples wait their turn rather than take more memory.
constexpr std::size_t ample_corner_bytes = std::size_t{256} << 20;

template <ElementPass pass, class T>
void launch_elements(const ElementCall<T>& call, const ElementTile<T>& tile, const Stream& stream) {
  const Index threads = tile.threads(tile.end - tile.begin);
  if constexpr (has_special_elements(pass)) {
    if (suits_factorised_element(call)) return stream.launch(threads, EvaluateSpecialElements<pass, T>{call, tile});
  }
  stream.launch(threads, EvaluateElements<general_pass(pass), T>{call, tile});
}

/// As many samples at a time as the workspace holds; under a cap that is too tight for one, a part of the mesh at a
/// time. Every sum keeps its order, so the bits are the same.
template <class Call, class Launch>
std::unique_ptr<Kernel> tiled_kernel(const Call& unbound, int assembled_values, std::size_t cap, Launch launch) {
  using T = std::remove_pointer_t<decltype(unbound.result)>;
  const std::size_t block_bytes = sizeof(T) * assembled_values * element_block;
  Index samples = unbound.samples, blocks = divide_up<Index>(unbound.elements, element_block);
  if (assembled_values > 0) {
    samples = std::clamp<Index>(std::min(cap, ample_corner_bytes) / (blocks * block_bytes), 1, samples);
    blocks = std::clamp<Index>(cap / block_bytes, 1, blocks);
  }

  const auto run = [unbound, samples, length = blocks * element_block, launch](const Buffers& buffers) {
    const Call call = unbound.bound_to(buffers);
    for (Index sample = 0; sample < call.samples; sample += samples) {
      for (Index begin = 0; begin < call.elements; begin += length) {
        launch(call, ElementTile<T>{sample, Divisor(std::min(samples, call.samples - sample)), begin,
                                    std::min(begin + length, call.elements), static_cast<T*>(buffers.workspace)});
      }
    }
  };
  return make_kernel(run, samples * blocks * block_bytes);
}

template <ElementPass pass, class T>
std::unique_ptr<Kernel> hexahedron_kernel(const ElementCall<T>& unbound, std::size_t cap, const Gpu& gpu) {
  constexpr int width = gives_moments(pass) ? 6 : 3;
  const auto launch = [&gpu](const ElementCall<T>& call, const ElementTile<T>& tile) {
    launch_elements<pass>(call, tile, gpu.stream);
    if (!call.assembles()) return;
    gpu.stream.launch(tile.threads(call.nodes),
                      SumAtNodes<width, T>{tile, call.nodes, call.node_offsets, call.node_corners, call.result});
  };
  return tiled_kernel(unbound, unbound.assembles() ? 8 * width : 0, cap, launch);
}

template <CellPass pass, class T>
std::unique_ptr<Kernel> tabulated_kernel(const CellCall<T>& unbound, std::size_t cap, const Gpu& gpu) {
  const auto launch = [&gpu](const CellCall<T>& call, const ElementTile<T>& tile) {
    gpu.stream.launch(tile.threads(tile.end - tile.begin), EvaluateCells<pass, T>{call, tile});
    if (call.assembled_width() == 0) return;
    gpu.stream.launch(tile.threads(call.nodes), SumCellsAtNodes<(gives_strain(pass) ? 6 : 3), T>{call, tile});
  };
  return tiled_kernel(unbound, unbound.cell_nodes * unbound.assembled_width(), cap, launch);
}

std::unique_ptr<Kernel> element_kernel(const KernelRequest& request, const Gpu& gpu) {
  return with_real(request.output.dtype, [&](auto real) {
    if (is_tabulated(request)) {
      const CellCall<decltype(real)> call(request);
      return with_cell_pass(call,
                            [&](auto pass) { return tabulated_kernel<pass()>(call, request.workspace_cap, gpu); });
    }
    const ElementCall<decltype(real)> call(request);
    return with_pass(call.pass, [&](auto pass) { return hexahedron_kernel<pass()>(call, request.workspace_cap, gpu); });
  });
}

}  // namespace

std::vector<KernelEntry> element_kernels() {
  return {{&element_force_operation, element_kernel},
          {&element_strain_operation, element_kernel},
          {&element_work_operation, element_kernel}};
}

}  // namespace fempinn::detail::cuda
