// Times the hot finite-element kernels, and prints one JSON object for each.
//
//     elements [cells a side = 32] [batch = 1] [setting value]...      such as: elements 128 4 device cuda
//
// The share of the peak is given for `full` elements with two points an axis, on the CPU, whose operations are counted.
#include <fmt/core.h>

#include <cstdio>
#include <string>

#include <fempinn/api/device.hpp>
#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/random.hpp>
#include <fempinn/fem/elasticity.hpp>
#include <fempinn/linalg/block_matrix.hpp>

#include "peak.hpp"

namespace {

using namespace fempinn;
using namespace fempinn::detail;

/// The additions, multiplications and divisions that the CPU does for one element, its assembly included.
struct Operations {
  double stiffness_product, internal_force, strain_moments;
};
constexpr Operations factorised_operations{1743, 1345, 1309}, affine_operations{677, 501, 486};

class Bench {
 public:
  Bench(const Settings& settings, DType dtype)
      : engine(open_backend(settings)), dtype_(dtype), threads_(settings.threads) {}

  Engine engine;

  Variable variable(const Shape& shape) {
    const Variable field = engine.variable("field", Role::data, shape, dtype_);
    engine.defer([field] { field.write(std::vector<double>(field.shape().size(), 1)); });
    return field;
  }

  /// `operations` and `unknowns` are of one call, and 0 if there is no such figure.
  void add(const std::string& name, const Variable& result, FunctionRef<Tensor(Tape&)> expression, double operations,
           Index unknowns) {
    const Program program = engine.record("kernel", [&](Tape& tape) { tape.assign(result, expression(tape)); });
    rows_.push_back({name, program, result, operations, static_cast<double>(unknowns)});
  }

  void run() {
    static const double peak = bench::peak_gflops();
    const bool is_host = engine.backend().memory().is_host;
    for (const Row& row : rows_) {
      constexpr int calls = 5;  // They hide a GPU's launch.
      const auto call = [&] {
        for (int k = 0; k < calls; ++k) engine.run(row.program);
        row.result.item();
      };
      const double seconds = bench::best_seconds(is_host ? threads_ : 0, call) / calls;
      fmt::print(R"({{"kernel": "{}, {}", "ms": {:.4g})", row.name, name_of(dtype_), 1e3 * seconds);
      if (is_host && row.operations > 0) {
        const double gflops = 1e-9 * row.operations / seconds;
        const double share = gflops / (threads_ * peak * (dtype_ == DType::float64 ? 0.5 : 1));
        fmt::print(R"(, "gflops": {:.1f}, "share_of_peak": {:.3f})", gflops, share);
      }
      if (row.unknowns > 0) fmt::print(R"(, "million_unknowns_per_second": {:.1f})", 1e-6 * row.unknowns / seconds);
      fmt::print("}}\n");
    }
  }

 private:
  struct Row {
    std::string name;
    Program program;
    Variable result;
    double operations, unknowns;
  };

  DType dtype_;
  int threads_;
  std::vector<Row> rows_;
};

void time_elements(const Mesh& mesh, const std::string& kind, const Operations& operations, Index batch,
                   const Settings& settings, DType dtype) {
  Bench bench(settings, dtype);
  const ElementRule rule{settings.element.value_or(ElementKind::full), settings.gauss_order.value_or(2)};
  const Body body(bench.engine, mesh, rule, std::array{0.3});
  const Shape vectors{batch, mesh.node_count(), 3}, tensors{batch, mesh.node_count(), 6};
  const Variable u = bench.variable(vectors), force = bench.variable(vectors);
  const Variable stress = bench.variable(tensors), moments = bench.variable(tensors);
  const Variable young = bench.variable({batch, mesh.element_count()});
  const bool counted = rule.kind == ElementKind::full && rule.gauss_order == 2;
  const double elements = counted ? static_cast<double>(young.shape().size()) : 0;

  bench.add(
      "stiffness_product, " + kind, force, [&](Tape& t) { return stiffness_product(body, t.read(u), t.read(young)); },
      operations.stiffness_product * elements, vectors.size());
  if (dtype == DType::float32) {
    bench.add(
        "internal_force, " + kind, force, [&](Tape& t) { return internal_force(body, t.read(stress)); },
        operations.internal_force * elements, vectors.size());
    bench.add(
        "strain_moments, " + kind, moments, [&](Tape& t) { return strain_moments(body, t.read(u)); },
        operations.strain_moments * elements, vectors.size());
  }
  bench.run();
}

/// A band of the blocks that a Cholesky factor has, of about the size of a small beam's.
void time_substitution(Index batch, const Settings& settings) {
  constexpr std::int32_t rows = 1000, band = 100;
  Pattern pattern;
  for (std::int32_t row = 0; row < rows; ++row) {
    for (std::int32_t k = 0; k < band; ++k) pattern.columns.push_back(row + k);
    pattern.end_row();
  }
  Bench bench(settings, DType::float32);
  const BlockMatrix matrix(bench.engine, "factor", {rows, rows + band, pattern.entries()}, {6, 3}, DType::float32);
  bench.engine.defer([&] {
    ThreadPool pool(1);
    matrix.write(pattern, pool, [](Index, double* blocks) { std::fill_n(blocks, 18 * band, 1); });
  });
  const Variable x = bench.variable({batch, rows + band, 3});
  bench.add(
      fmt::format("block_product, batch {}", batch), bench.variable({batch, rows, 6}),
      [&](Tape& t) { return matrix(t.read(x)); }, 36.0 * static_cast<double>(batch * pattern.entries()), 0);
  bench.run();
}

}  // namespace

int main(int argc, char** argv) try {
  const Index cells = argc > 1 ? std::stoi(argv[1]) : 32, batch = argc > 2 ? std::stoi(argv[2]) : 1;
  Settings settings;
  settings.device = Device::cpu;
  settings.threads = 1;
  for (int k = 3; k < argc; k += 2) settings.set(argv[k], k + 1 < argc ? argv[k + 1] : "");
  if (settings.threads == 0) settings.threads = usable_cores();

  const Mesh uniform = block_mesh({cells, cells, cells}, {1, 1, 1});
  Mesh distorted = uniform;
  Random random(0);
  for (double& x : distorted.nodes) x += random.uniform(-0.15, 0.15) / static_cast<double>(cells);
  for (const DType dtype : {DType::float32, DType::float64}) {
    time_elements(distorted, "distorted", factorised_operations, batch, settings, dtype);
    time_elements(uniform, "uniform", affine_operations, batch, settings, dtype);
  }
  time_substitution(4, settings);
} catch (const std::exception& error) {
  std::fprintf(stderr, "elements: %s\n", error.what());
  return 1;
}
