// The speed of the three passes of a convolution, beside this core's peak.
//
//     convolution [THREADS [float32|float64 [WORKSPACE_KIB]]]
//
// Rates count the operations of the defining sum, so Winograd's algorithm, or skipping the taps that
// only meet padding, can exceed the peak.
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <string_view>

#include <fempinn/autodiff/make_kernel.hpp>
#include <fempinn/core/function_ref.hpp>
#include <fempinn/core/portable.hpp>
#include <fempinn/core/random.hpp>
#include <fempinn/core/stopwatch.hpp>
#include <fempinn/cpu/backend.hpp>
#include <fempinn/nn/convolution.hpp>

#include "peak.hpp"

namespace {

using namespace fempinn;
using namespace fempinn::detail;

struct Layer {
  Shape image;
  Index outputs, kernel;
  int stride;
};

std::shared_ptr<std::byte> random_array(Backend& backend, const TensorType& type) {
  std::shared_ptr<std::byte> array = backend.allocate(type.bytes());
  Random random(1);
  with_real(type.dtype, [&]<class Real>(Real) {
    std::generate_n(reinterpret_cast<Real*>(array.get()), type.shape.size(), [&] { return random.uniform(-1, 1); });
  });
  return array;
}

void print_pass(Backend& backend, int threads, std::size_t cap, const Operation& operation,
                const std::array<TensorType, 2>& inputs, const TensorType& output, int stride) {
  const auto kernel = backend.prepare({&operation, Attributes(stride), inputs, output, nullptr, cap});
  const auto first = random_array(backend, inputs[0]), second = random_array(backend, inputs[1]);
  const auto result = backend.allocate(output.bytes()), workspace = backend.allocate(kernel->workspace_bytes());
  const Buffers buffers{{first.get(), second.get()}, result.get(), workspace.get()};
  const double seconds = bench::best_seconds(threads, [&] { kernel->run(buffers); });
  fmt::print(" |{:7.3f}{:8.0f}{:6}", 1e3 * seconds, operation.cost(inputs, output) / seconds / 1e9,
             kernel->workspace_bytes() >> 10);
}

}  // namespace

int main(int argc, char** argv) {
  const int threads = argc > 1 ? std::atoi(argv[1]) : 1;
  const DType dtype = argc > 2 && std::string_view(argv[2]) == "float64" ? DType::float64 : DType::float32;
  const std::size_t cap = argc > 3 ? std::strtoul(argv[3], nullptr, 10) << 10 : SIZE_MAX;
  const std::shared_ptr<Backend> backend = cpu_backend({.threads = threads});
  const double peak = bench::peak_gflops() * sizeof(float) / size_of(dtype);
  fmt::print("{}, {}; one core's peak is {:.0f} GFLOP/s\n\n", backend->description(), name_of(dtype), peak);
  fmt::print("{:42} |{:^21} |{:^21} |{:^21}\n", "", "forward", "input gradient", "weight gradient");
  fmt::print("{0:20}{1:>8}{2:>7}{3:>7}{4}{4}{4}\n", "image", "outputs", "kernel", "stride", " |     ms GFLOP/s   KiB");

  const std::vector<Layer> layers{
      {{4, 33, 17, 17, 4}, 16, 3, 1},  {{4, 33, 17, 17, 16}, 16, 3, 1}, {{4, 33, 17, 17, 16}, 6, 1, 1},
      {{1, 65, 33, 33, 16}, 16, 3, 1}, {{1, 33, 17, 17, 32}, 32, 3, 1}, {{1, 17, 17, 17, 64}, 64, 3, 1},
      {{4, 25, 9, 9, 14}, 16, 3, 1},   {{4, 25, 9, 9, 16}, 16, 3, 1},   {{4, 25, 9, 9, 16}, 32, 3, 2},
      {{4, 13, 5, 5, 32}, 32, 3, 1},   {{4, 65, 65, 2, 16}, 16, 3, 1},  {{4, 2, 65, 65, 16}, 16, 3, 1},
      {{4, 1, 65, 65, 16}, 16, 3, 1}};
  for (const Layer& layer : layers) {
    const TensorType image{layer.image, dtype};
    const TensorType weights{{layer.outputs, layer.kernel, layer.kernel, layer.kernel, layer.image[4]}, dtype};
    TensorType result{layer.image.with(4, layer.outputs), dtype};
    for (int axis = 1; axis <= 3; ++axis) result.shape[axis] = divide_up<Index>(layer.image[axis], layer.stride);
    fmt::print("{:20}{:8}{:7}{:7}", layer.image.text(), layer.outputs, layer.kernel, layer.stride);
    print_pass(*backend, threads, cap, convolution_operation, {image, weights}, result, layer.stride);
    print_pass(*backend, threads, cap, convolution_input_gradient_operation, {result, weights}, image, layer.stride);
    print_pass(*backend, threads, cap, convolution_weight_gradient_operation, {image, result}, weights, layer.stride);
    fmt::print("\n");
  }
}
