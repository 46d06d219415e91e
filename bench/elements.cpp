// Times the element operations on a distorted block, beside a plain pass over memory on the same device.
//
//     elements [cells a side = 48] [batch = 1] [setting value]...      such as: elements 128 4 device cuda
#include <algorithm>
#include <cstdio>
#include <string>

#include <fempinn/api/device.hpp>
#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/random.hpp>
#include <fempinn/core/stopwatch.hpp>
#include <fempinn/fem/elasticity.hpp>

namespace {

using namespace fempinn;

/// The best of several rounds, each long enough to hide a launch.
double seconds_a_run(Engine& engine, Program program, const Variable& result) {
  constexpr int rounds = 5, runs = 5;
  double best = 1e9;
  for (int round = 0; round < rounds; ++round) {
    const detail::Stopwatch stopwatch;
    for (int run = 0; run < runs; ++run) engine.run(program);
    result.item();
    best = std::min(best, stopwatch.seconds() / runs);
  }
  return best;
}

void time_operations(const Mesh& mesh, Index batch, const Settings& settings) {
  const Index nodes = mesh.node_count(), elements = mesh.element_count();
  const DType dtype = settings.precision;
  Engine engine(open_backend(settings));
  const ElementRule rule{settings.element.value_or(ElementKind::full), settings.gauss_order.value_or(2)};
  const Body body(engine, mesh, rule, std::array{0.3});
  const auto variable = [&](const Shape& shape) { return engine.variable("field", Role::data, shape, dtype); };
  const Variable u = variable({batch, nodes, 3}), force = variable({batch, nodes, 3});
  const Variable stress = variable({batch, nodes, 6}), moments = variable({batch, nodes, 6});
  const Variable young = variable({batch, elements});

  const auto program = [&](const Variable& result, const auto& expression) {
    return engine.record("operation", [&](Tape& tape) { tape.assign(result, expression(tape)); });
  };
  const Program pass = program(moments, [&](Tape& tape) { return 2 * tape.read(stress); });
  struct Row {
    const char* name;
    Program program;
    Index values_in, values_out;  ///< A node or an element, and a sample.
  };
  const std::array rows{
      Row{"internal_force", program(force, [&](Tape& t) { return internal_force(body, t.read(stress)); }), 6, 3},
      Row{"strain_moments", program(moments, [&](Tape& t) { return strain_moments(body, t.read(u)); }), 3, 6},
      Row{"stiffness_product",
          program(force, [&](Tape& t) { return stiffness_product(body, t.read(u), t.read(young)); }), 4, 3}};

  const double pass_rate = 2e-9 * static_cast<double>(stress.type().bytes()) / seconds_a_run(engine, pass, moments);
  std::printf("%s, %s, %s: %lld elements, batch %lld; scaling an array moves %.0f GB/s\n",
              engine.backend().description().c_str(), name_of(dtype), name_of(rule.kind),
              static_cast<long long>(elements), static_cast<long long>(batch), pass_rate);
  std::printf("%-18s %9s %12s %9s %9s\n", "", "ms", "M unknowns/s", "GB/s", "of that");
  for (const Row& row : rows) {
    const double seconds = seconds_a_run(engine, row.program, force);
    // The fields and the tables once; on a GPU also the incidence, and the corner values out and back.
    const bool gpu = !engine.backend().memory().is_host;
    const Index reals = batch * (nodes * (row.values_in + row.values_out) + gpu * elements * 16 * row.values_out);
    const Index bytes = (reals + 21 * elements) * size_of(dtype) + 4 * (8 * elements + gpu * (8 * elements + nodes));
    const double rate = 1e-9 * static_cast<double>(bytes) / seconds;
    std::printf("%-18s %9.3f %12.1f %9.1f %8.0f%%\n", row.name, 1e3 * seconds,
                3e-6 * static_cast<double>(batch * nodes) / seconds, rate, 100 * rate / pass_rate);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const Index cells = argc > 1 ? std::stoi(argv[1]) : 48, batch = argc > 2 ? std::stoi(argv[2]) : 1;
  Settings settings;
  settings.device = Device::cpu;
  settings.threads = 1;
  for (int k = 3; k < argc; k += 2) settings.set(argv[k], k + 1 < argc ? argv[k + 1] : "");

  Mesh mesh = block_mesh({cells, cells, cells}, {1, 1, 1});
  Random random(0);
  for (double& x : mesh.nodes) x += random.uniform(-0.15, 0.15) / static_cast<double>(cells);
  time_operations(mesh, batch, settings);
} catch (const std::exception& error) {
  std::fprintf(stderr, "elements: %s\n", error.what());
  return 1;
}
