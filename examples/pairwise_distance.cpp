// The soft assignment of four million points to twenty centres, and its gradients. As written, the differences are a
// tensor of 3.2 GB; fused, they never exist. The memory is known before anything is allocated.
//
//     pairwise_distance [--device cpu|cuda] [--threads N] [--points N] [--repeats N] [--save FILE]
//
// --save writes c, mu, s and the gradients of c and mu, one after another, as raw float32.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <vector>

#include <fempinn/tensors.hpp>

#include "command_line.hpp"

namespace {

using namespace fempinn;

constexpr Index features = 10;
constexpr Index centres = 20;
constexpr double alpha = 1.5;
/// Large tensors pass through the host in pieces of this many values.
constexpr Index piece = 1 << 16;

Tensor soft_assignment(const Tensor& c, const Tensor& mu) {
  Tensor s = 1 / (1 + sum(pow(unsqueeze(c, 1) - mu, 2), 2) / alpha);
  s = pow(s, (alpha + 1) / 2);
  return s / sum(s, 1, Keep::axes);
}

void fill_at_random(const Variable& variable, Random& random) {
  std::vector<float> values;
  for (Index offset = 0, size = variable.shape().size(); offset < size; offset += piece) {
    values.resize(std::min(piece, size - offset));
    for (float& value : values) value = static_cast<float>(random.uniform(-1, 1));
    variable.write(values, offset);
  }
}

void save(const std::string& path, std::initializer_list<Variable> variables) {
  std::ofstream file(path, std::ios::binary);
  std::vector<float> values;
  for (const Variable& variable : variables) {
    for (Index offset = 0, size = variable.shape().size(); offset < size; offset += piece) {
      values.resize(std::min(piece, size - offset));
      variable.read(values, offset);
      file.write(reinterpret_cast<const char*>(values.data()),
                 static_cast<std::streamsize>(values.size() * sizeof(float)));
    }
  }
  if (!file.flush()) throw Error(Failure::computation, "cannot write " + path);
}

int run_example(int argc, char** argv) {
  const example::CommandLine line(argc, argv, {{"--points", "3997696"}, {"--repeats", "2"}, {"--save", ""}});
  const Index points = line.count("--points");
  Engine engine(open_backend(line.settings));
  const Backend& backend = engine.backend();

  const Variable c = engine.variable("c", Role::weights, {points, features}, DType::float32);
  const Variable mu = engine.variable("mu", Role::weights, {centres, features}, DType::float32);
  const Variable s = engine.variable("s", Role::data, {points, centres}, DType::float32);
  const Variable c_gradient = engine.variable("gradient of c", Role::data, c.shape(), DType::float32);
  const Variable mu_gradient = engine.variable("gradient of mu", Role::data, mu.shape(), DType::float32);
  const Variable loss = engine.variable("loss", Role::data, {}, DType::float32);

  const Program program = engine.record("soft assignment", [&](Tape& tape) {
    const Tensor assignment = soft_assignment(tape.read(c), tape.read(mu));
    const Tensor sharpness = sum(square(assignment)) / static_cast<double>(points);
    tape.backward(sharpness, std::array{c, mu});
    tape.assign(s, assignment);
    tape.assign(loss, sharpness);
    tape.assign(c_gradient, tape.gradient(c));
    tape.assign(mu_gradient, tape.gradient(mu));
  });

  const MemoryPlan& plan = engine.fit();
  std::printf("device          %s (%s)\n", backend.name(), backend.description().c_str());
  std::printf("arena           %.1f MB\n", 1e-6 * static_cast<double>(plan.arena_bytes));
  std::printf("predicted peak  %.1f MB\n", 1e-6 * static_cast<double>(predicted_peak_bytes(backend, plan)));

  engine.bind();
  Random random(line.settings.seed);
  fill_at_random(c, random);
  fill_at_random(mu, random);

  double value = 0;
  std::chrono::duration<double> fastest(INFINITY);
  for (Index repeat = 0; repeat < line.count("--repeats"); ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    engine.run(program);
    value = loss.item();
    fastest = std::min<std::chrono::duration<double>>(fastest, std::chrono::steady_clock::now() - start);
  }
  const bool on_gpu = backend.name() == std::string("cuda");
  const double peak = on_gpu ? static_cast<double>(backend.used_bytes()) : example::resident_bytes("VmHWM:");
  std::printf("measured peak   %.1f MB\n", 1e-6 * peak);
  std::printf("time            %.4f s\n", fastest.count());
  std::printf("loss            %.8f\n", value);
  if (!line.text("--save").empty()) save(line.text("--save"), {c, mu, s, c_gradient, mu_gradient});
  return 0;
}

}  // namespace

int main(int argc, char** argv) { return example::guarded(run_example, argc, argv); }
