// Times one call in a program's loop, through the C++ and the C interface, for interfaces.py. It prints both medians.
//
//     interfaces solver CASE     interfaces predictor MODEL CASE     interfaces point MODEL
#include <algorithm>
#include <cstdlib>
#include <vector>

#include <fmt/core.h>

#include <fempinn/fempinn.h>
#include <fempinn/core/function_ref.hpp>
#include <fempinn/core/stopwatch.hpp>
#include <fempinn/fempinn.hpp>

namespace {

using namespace fempinn;

constexpr fempinn_options one_core{.size = sizeof(fempinn_options), .device = FEMPINN_DEVICE_CPU, .threads = 1};
constexpr int timed_calls = 7;

void check(int status) {
  if (status == FEMPINN_OK) return;
  fmt::print(stderr, "{}\n", fempinn_last_error());
  std::exit(status);
}

/// Call 0 sets up, and is left out.
void print_median(FunctionRef<void(int call)> call) {
  call(0);
  std::vector<double> seconds;
  for (int k = 1; k <= timed_calls; ++k) {
    const detail::Stopwatch clock;
    call(k);
    seconds.push_back(clock.seconds());
  }
  std::ranges::sort(seconds);
  fmt::print("{}\n", seconds[timed_calls / 2]);
}

struct Samples {
  explicit Samples(const Case& problem) {
    for (int k = 0; k <= timed_calls; ++k) {
      problem.young.read(k, young.emplace_back(problem.young.size()));
      problem.forces.read(k, forces.emplace_back(problem.forces.size()));
    }
  }
  std::vector<std::vector<double>> young, forces;
};

/// It sets the moduli and the forces, and gets every field, as a call from Python does.
template <class Handle>
void time_in_c(Handle* handle, const Samples& samples, auto count, auto set, auto compute, auto get) {
  std::vector<double> values;
  print_median([&](int k) {
    check(set(handle, FEMPINN_YOUNG, samples.young[k].data(), std::ssize(samples.young[k])));
    check(set(handle, FEMPINN_FORCES, samples.forces[k].data(), std::ssize(samples.forces[k])));
    check(compute(handle, 0));
    for (int field = FEMPINN_DISPLACEMENT; field <= FEMPINN_DISCRETIZATION_ESTIMATE; ++field) {
      values.resize(count(handle, field));
      if (!values.empty()) check(get(handle, field, values.data(), std::ssize(values)));
    }
  });
}

void time_solver(const char* path) {
  Case problem = read_case(path);
  problem.settings.device = Device::cpu;
  problem.settings.threads = 1;
  const Samples samples(problem);
  Solver solver(problem);
  print_median([&](int k) { solver.solve({samples.young[k], samples.forces[k]}); });
  fempinn_solver* handle = nullptr;
  check(fempinn_solver_open(path, &one_core, &handle));
  time_in_c(handle, samples, fempinn_solver_count, fempinn_solver_set, fempinn_solver_solve, fempinn_solver_get);
  fempinn_solver_close(handle);
}

void time_predictor(const char* model, const char* path) {
  const Samples samples(read_case(path));
  Predictor predictor(read_model(model), {.device = Device::cpu, .threads = 1});
  print_median([&](int k) { predictor.predict({samples.young[k], samples.forces[k]}); });
  fempinn_predictor* handle = nullptr;
  check(fempinn_open(model, &one_core, &handle));
  time_in_c(handle, samples, fempinn_count, fempinn_set, fempinn_predict, fempinn_get);
  fempinn_close(handle);
}

void time_point(const char* path) {
  ParametricModel model(path);
  model.set("threads", "1");
  std::vector<double> point, outputs(model.output_names().size());
  for (const Parameter& parameter : model.parameters()) point.push_back((parameter.low + parameter.high) / 2);
  print_median([&](int) { model.predict_point(point, outputs); });
  fempinn_parametric* handle = nullptr;
  check(fempinn_parametric_open(path, &one_core, &handle));
  double error = 0;
  print_median([&](int) { check(fempinn_parametric_predict(handle, 1, point.data(), outputs.data(), &error)); });
  fempinn_parametric_close(handle);
}

}  // namespace

int main(int count, char** words) {
  const std::string_view kind = count > 2 ? words[1] : "";
  if (kind == "solver") {
    time_solver(words[2]);
  } else if (kind == "predictor" && count > 3) {
    time_predictor(words[2], words[3]);
  } else if (kind == "point") {
    time_point(words[2]);
  } else {
    fmt::print(stderr, "usage: interfaces solver CASE | predictor MODEL CASE | point MODEL\n");
    return 2;
  }
}
