// The fempinn side of lstm.py: an LSTM-to-linear model under a mean squared error and Adam.
//
//     lstm THREADS LENGTH BATCH INPUTS HIDDEN OUTPUTS FILE
//
// It writes raw float32 to FILE: the input, the target, the five weights, the prediction, and the gradients of the
// input and of the weights. Then it trains, and prints the median step in milliseconds.
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/stopwatch.hpp>
#include <fempinn/cpu/backend.hpp>
#include <fempinn/nn/linear.hpp>
#include <fempinn/nn/lstm.hpp>
#include <fempinn/nn/optimizer.hpp>

using namespace fempinn;

int main(int argc, char** argv) try {
  if (argc != 8) {
    std::fputs("usage: lstm THREADS LENGTH BATCH INPUTS HIDDEN OUTPUTS FILE\n", stderr);
    return 2;
  }
  const auto number = [&](int position) { return std::atoi(argv[position]); };
  Engine engine(detail::cpu_backend({.threads = number(1)}));
  Parameters data(engine, DType::float32, 1);
  const Variable x = data.add("x", {number(2), number(3), number(4)}, 1);
  const Variable target = data.add("target", {number(2), number(3), number(6)}, 1);
  Parameters parameters(engine, DType::float32, 2);
  const Lstm lstm(parameters, "lstm", number(4), number(5));
  const Linear linear(parameters, "linear", number(5), number(6));
  const std::unique_ptr<Optimizer> adam = make_adam(engine, parameters.all());

  std::vector<Variable> differentiated{x};
  differentiated.insert(differentiated.end(), parameters.all().begin(), parameters.all().end());
  std::vector<Variable> results{engine.variable("prediction", Role::data, target.shape(), DType::float32)};
  for (const Variable& variable : differentiated) {
    results.push_back(engine.variable("gradient of " + variable.name(), Role::data, variable.shape(), DType::float32));
  }

  const auto predict_and_differentiate = [&](Tape& tape, std::span<const Variable> variables) {
    const Tensor prediction = linear(lstm(tape.read(x)));
    tape.backward(mean(square(prediction - tape.read(target))), variables);
    return prediction;
  };
  const Program compare = engine.record("compare", [&](Tape& tape) {
    tape.assign(results[0], predict_and_differentiate(tape, differentiated));
    for (std::size_t k = 0; k < differentiated.size(); ++k)
      tape.assign(results[k + 1], tape.gradient(differentiated[k]));
  });
  const Program step = engine.record("step", [&](Tape& tape) {
    predict_and_differentiate(tape, parameters.all());
    std::vector<Tensor> gradients;
    for (const Variable& weight : parameters.all()) gradients.push_back(tape.gradient(weight));
    adam->update(gradients, tape.constant(1e-3, DType::float32));
  });

  engine.run(compare);
  std::ofstream file(argv[7], std::ios::binary);
  for (const std::span<const Variable> group : {data.all(), parameters.all(), std::span<const Variable>(results)}) {
    for (const Variable& variable : group) {
      std::vector<float> values(variable.shape().size());
      variable.read(values);
      file.write(reinterpret_cast<const char*>(values.data()), static_cast<std::streamsize>(variable.type().bytes()));
    }
  }

  std::vector<double> seconds(201);
  for (double& time : seconds) {
    const detail::Stopwatch watch;
    engine.run(step);
    time = watch.seconds();
  }
  std::sort(seconds.begin(), seconds.end());
  fmt::print("{:.4f}\n", 1e3 * seconds[seconds.size() / 2]);
  return file.flush() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
