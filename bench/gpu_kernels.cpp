// Times the hot kernels on a GPU, and prints a line of JSON for each. Bytes are the least that an operation has to
// move: its operands, its tables and its result, once each. Two kernels cannot reach the bandwidth by that count. The
// stencil of a solid is bound by its arithmetic, of about 400 instructions a node. Assembly also writes each element's
// corner forces and reads them back, which is the price of having no atomics.
#include <algorithm>
#include <functional>

#include <fmt/core.h>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/error.hpp>
#include <fempinn/core/stopwatch.hpp>
#include <fempinn/cuda/backend.hpp>
#include <fempinn/fem/elasticity.hpp>
#include <fempinn/fem/voxel/grid.hpp>
#include <fempinn/nn/convolution.hpp>
#include <fempinn/nn/convolution_operation.hpp>
#include <fempinn/nn/parameters.hpp>

namespace {

using namespace fempinn;
using Inputs = std::vector<Tensor>;

struct Work {
  std::vector<Shape> inputs;
  Shape output;
  double table_bytes = 0;
  double operations = 0;
};

/// The median of five rounds of launches, each of which the host waits for only at its end.
void report(Engine& engine, const std::string& name, const Work& work,
            const std::function<Tensor(const Inputs&)>& operation) {
  Parameters data(engine, DType::float32, 1);
  double bytes = work.table_bytes + 4.0 * static_cast<double>(work.output.size());
  for (const Shape& shape : work.inputs) {
    data.add(fmt::format("input {}", data.all().size()), shape, 1);
    bytes += 4.0 * static_cast<double>(shape.size());
  }
  const Variable output = engine.variable("output", Role::data, work.output, DType::float32);
  const Program program = engine.record(name, [&](Tape& tape) {
    Inputs inputs;
    for (const Variable& input : data.all()) inputs.push_back(tape.read(input));
    tape.assign(output, operation(inputs));
  });

  constexpr int calls = 100;
  std::array<double, 5> seconds{};
  for (double& time : seconds) {
    const detail::Stopwatch clock;
    for (int call = 0; call < calls; ++call) engine.run(program);
    output.item();
    time = clock.seconds() / calls;
  }
  std::sort(seconds.begin(), seconds.end());
  const double median = seconds[2];
  fmt::print(
      R"({{"kernel": "{}", "microseconds": {:.1f}, "megabytes": {:.1f}, "gigaflop": {:.2f}, "gb_per_s": {:.0f}}})"
      "\n",
      name, 1e6 * median, 1e-6 * bytes, 1e-9 * work.operations, 1e-9 * bytes / median);
}

void report_elements(const std::shared_ptr<Backend>& gpu, Index side, Index batch) {
  const Mesh mesh = block_mesh({side, side, side}, {1, 1, 1});
  const Shape stress{batch, mesh.node_count(), 6}, force = stress.with(2, 3);
  // An element has 21 values of its shape and 8 nodes, and is listed again at each of them.
  const auto tables = static_cast<double>(4 * (37 * mesh.element_count() + mesh.node_count()));
  const auto one = [&](const char* name, const Shape& input, const Shape& output, auto operation) {
    Engine engine(gpu);
    const Body body(engine, mesh, {}, std::array{0.3});
    report(engine, fmt::format("{}, {}^3 elements, batch {}", name, side, batch), {{input}, output, tables},
           [&](const Inputs& x) { return operation(body, x[0], Tensor()); });
  };
  one("assembly", stress, force, internal_force);
  one("assembly's adjoint", force, stress, strain_moments);
  one("stiffness product", force, force, stiffness_product);
}

/// The moduli are random, in every voxel of a periodic grid.
void report_voxels(const std::shared_ptr<Backend>& gpu, Index side, Index components) {
  const detail::VoxelLayout layout({{side, side, side}, {1, 1, 1}, true});
  const Shape field{components, layout.size()}, one = field.with(0, 1), ratio = components == 1 ? Shape{1, 1} : one;
  const auto each = [&](const char* name, const std::vector<Shape>& inputs, auto operation) {
    Engine engine(gpu);
    const detail::VoxelGrid grid(engine, layout);
    report(engine, fmt::format("voxel {}, {}^3, {} components", name, side, components),
           {inputs, field, 4.0 * static_cast<double>(layout.size()) / detail::pack_size}, [&](const Inputs& x) {
             return operation(detail::VoxelStiffness{&grid, x[1], x[2]}, x);
           });
  };
  each("product", {field, one, ratio}, [](const auto& k, const Inputs& x) { return k(x[0]); });
  each("residual", {field, one, ratio, field}, [](const auto& k, const Inputs& x) { return k.residual(x[3], x[0]); });
  each("sweep", {field, one, ratio, field, one},
       [](const auto& k, const Inputs& x) { return k.relax(x[3], x[0], x[4]); });
}

void report_convolution(const std::shared_ptr<Backend>& gpu, const Shape& image) {
  const Shape weights{image[4], 3, 3, 3, image[4]};
  const double operations = 2.0 * static_cast<double>(image.size() * weights.inner(0));
  const detail::Attributes unit_stride(detail::ConvolutionSettings{.stride = 1});
  const auto one = [&](const detail::Operation& operation, const Shape& second, const Shape& output) {
    Engine engine(gpu);
    report(engine, fmt::format("{}, {}", operation.name, image.text()), {{image, second}, output, 0, operations},
           [&](const Inputs& x) { return x[0].tape().record(operation, x, {output}, unit_stride); });
  };
  one(detail::convolution_operation, weights, image);
  one(detail::convolution_input_gradient_operation, weights, image);
  one(detail::convolution_weight_gradient_operation, image, weights);
}

void report_loops(const std::shared_ptr<Backend>& gpu, Index points) {
  const Shape image{points, 16};
  const auto one = [&](const char* name, const Work& work, const std::function<Tensor(const Inputs&)>& operation) {
    Engine engine(gpu);
    report(engine, fmt::format("{}, {}", name, image.text()), work, operation);
  };
  one("a + b", {{image, image}, image}, [](const Inputs& x) { return x[0] + x[1]; });
  one("silu", {{image}, image}, [](const Inputs& x) { return silu(x[0]); });
  one("sum of a b", {{image, image}, {}}, [](const Inputs& x) { return sum(x[0] * x[1]); });
  one("sum of columns", {{image}, {16}}, [](const Inputs& x) { return sum(x[0], 0); });
}

}  // namespace

int main() try {
  const auto gpu = detail::cuda_backend();
  report_elements(gpu, 100, 1);
  report_elements(gpu, 64, 4);
  report_voxels(gpu, 256, 3);
  report_voxels(gpu, 256, 1);
  report_convolution(gpu, {4, 33, 17, 17, 16});
  report_convolution(gpu, {1, 101, 101, 101, 16});
  report_loops(gpu, 4 * 33 * 17 * 17);
  report_loops(gpu, 2'000'000);
} catch (const Error& error) {
  fmt::print(stderr, "error: {}\n", error.what());
  return static_cast<int>(error.failure());
}
