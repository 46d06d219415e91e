// The speed of a network's hot kernels, beside this core's peak, as one JSON object a line.
//
//     convolution [THREADS [all]]
//
// `gflops` and `share_of_peak` count the multiply-adds that a kernel executes in its products, without Winograd's
// transforms or the activation. `direct_gflops` and `direct_share_of_peak` count those of the defining sum, so they
// can exceed the peak. With `all` it goes on to other widths, strides and lattices.
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include <fempinn/core/random.hpp>
#include <fempinn/cpu/backend.hpp>
#include <fempinn/cpu/network/tiling.hpp>
#include <fempinn/nn/convolution.hpp>
#include <fempinn/nn/convolution_operation.hpp>

#include "peak.hpp"

namespace {

using namespace fempinn;
using namespace fempinn::detail;

struct Layer {
  Shape image;
  Index outputs, kernel;
  ConvolutionSettings settings;
};

std::shared_ptr<std::byte> random_array(Backend& backend, const TensorType& type) {
  std::shared_ptr<std::byte> array = backend.allocate(type.bytes());
  Random random(1);
  std::generate_n(reinterpret_cast<float*>(array.get()), type.shape.size(), [&] { return random.uniform(-1, 1); });
  return array;
}

/// Whole tiles count, with the points that only fill them out.
double executed_operations(const KernelRequest& request) {
  const cpu::Correlation sum = cpu::forward_correlation(convolution_sizes(request));
  const cpu::Workload workload{sum, false, false, 0, sizeof(float), cpu::convolution_routines<float>().lanes};
  Index products = sum.points() * sum.terms();
  if (const auto tiling = cpu::choose_tiling(workload, SIZE_MAX); tiling && tiling->winograd) {
    products = sum.batch * cpu::winograd::slices * sum.source_channels;
    for (const cpu::CorrelationAxis& axis : sum.axes) products *= divide_up(axis.count, cpu::winograd::tile);
  }
  return 2 * static_cast<double>(products * sum.target_channels);
}

class Timer {
 public:
  explicit Timer(int threads) : threads_(threads), backend_(cpu_backend({.threads = threads})) {}

  void print_passes(const Layer& layer) const {
    const TensorType image{layer.image, DType::float32};
    const TensorType weights{{layer.outputs, layer.kernel, layer.kernel, layer.kernel, layer.image[4]}, image.dtype};
    TensorType result{layer.image.with(4, layer.outputs), image.dtype};
    for (int axis = 1; axis <= 3; ++axis)
      result.shape[axis] = divide_up<Index>(image.shape[axis], layer.settings.stride);
    std::vector<TensorType> backward{result, weights, image};
    if (!layer.settings.activated) backward.pop_back();
    print(layer, "forward", convolution_operation, {image, weights, {{layer.outputs}, image.dtype}}, result);
    print(layer, "input gradient", convolution_input_gradient_operation, backward, image);
    print(layer, "weight gradient", convolution_weight_gradient_operation, {image, result}, weights);
  }

 private:
  void print(const Layer& layer, const char* pass, const Operation& operation, const std::vector<TensorType>& inputs,
             const TensorType& output) const {
    const KernelRequest request{&operation, Attributes(layer.settings), inputs, output, nullptr, SIZE_MAX};
    const auto kernel = backend_->prepare(request);
    const auto result = backend_->allocate(output.bytes() + arena_alignment + kernel->reserve_bytes());
    const auto workspace = backend_->allocate(kernel->workspace_bytes());
    Buffers buffers{.output = result.get(), .workspace = workspace.get()};
    std::vector<std::shared_ptr<std::byte>> arrays;
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      buffers.inputs[k] = arrays.emplace_back(random_array(*backend_, inputs[k])).get();
    }
    const double seconds = bench::best_seconds(
        threads_, [&] { kernel->run(buffers); }, 0.05);
    const double executed = executed_operations(request) / seconds / 1e9;
    const double direct = operation.cost(inputs, output) / seconds / 1e9;
    fmt::print(R"({{"kernel": "{0}x{0}x{0} convolution, {1} to {2} channels{3}{4}: {5}", "image": "{6}", )",
               layer.kernel, layer.image[4], layer.outputs, layer.settings.activated ? ", with SiLU" : "",
               layer.settings.stride == 1 ? "" : ", strided", pass, layer.image.text());
    fmt::print(R"("ms": {:.3f}, "gflops": {:.1f}, "share_of_peak": {:.2f}, )", 1e3 * seconds, executed,
               executed / peak_);
    fmt::print(R"("direct_gflops": {:.1f}, "direct_share_of_peak": {:.2f}}}{})", direct, direct / peak_, '\n');
  }

  int threads_;
  std::shared_ptr<Backend> backend_;
  double peak_ = threads_ * bench::peak_gflops();
};

}  // namespace

int main(int argc, char** argv) {
  const Timer timer(argc > 1 ? std::max(1, std::atoi(argv[1])) : 1);
  constexpr ConvolutionSettings bare{.stride = 1}, strided{.stride = 2};
  constexpr ConvolutionSettings first{.stride = 1, .sums_bias = true};
  constexpr ConvolutionSettings inner{.stride = 1, .activated = true, .sums_bias = true};
  // The layers of the `cnn` network on 32x16x16 cells, with a batch of 4.
  std::vector<Layer> layers{
      {{4, 33, 17, 17, 16}, 16, 3, inner}, {{4, 33, 17, 17, 4}, 16, 3, first}, {{4, 33, 17, 17, 16}, 6, 1, inner}};
  if (argc > 2) {
    layers.insert(layers.end(), {{{4, 33, 17, 17, 16}, 16, 3, bare},
                                 {{1, 65, 33, 33, 16}, 16, 3, inner},
                                 {{1, 33, 17, 17, 32}, 32, 3, inner},
                                 {{1, 17, 17, 17, 64}, 64, 3, inner},
                                 {{4, 24, 8, 8, 16}, 16, 3, bare},
                                 {{4, 24, 8, 8, 16}, 16, 3, strided},
                                 {{4, 12, 4, 4, 16}, 16, 3, bare},
                                 {{4, 65, 65, 2, 16}, 16, 3, bare},
                                 {{4, 2, 65, 65, 16}, 16, 3, bare},
                                 {{4, 1, 65, 65, 16}, 16, 3, bare}});
  }
  for (const Layer& layer : layers) timer.print_passes(layer);
}
