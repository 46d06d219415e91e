#include <support/test.hpp>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/cpu/backend.hpp>
#include <fempinn/nn/linear.hpp>
#include <fempinn/nn/lstm.hpp>

#include "values.hpp"

namespace fempinn::test {
namespace {

/// sin(phase + 1.7 k), which PyTorch can make too.
std::vector<double> wave(const Shape& shape, double phase) {
  std::vector<double> values(shape.size());
  for (std::size_t k = 0; k < values.size(); ++k) values[k] = std::sin(phase + 1.7 * static_cast<double>(k));
  return values;
}

}  // namespace

TEST_CASE("an LSTM and a linear layer give PyTorch's values and gradients") {
  // From torch.nn.LSTM(2, 3), with bias_hh_l0 at zero, and torch.nn.Linear(3, 2) in float64: the products with a wave
  // of phase 9 of the output y, and of the gradients of sum(y^2) for the input and for each weight.
  constexpr std::array expected{-0.63725390484, 3.79538038461, -1.59557598701, 0.16564422951,
                                2.51335489913,  3.24534836714, -13.65040551503};
  const DType dtype = GENERATE(DType::float32, DType::float64);
  Engine engine(cpu_backend({.threads = 1, .checking = true}));
  Parameters parameters(engine, dtype, 0);
  const Variable x = parameters.add("x", {4, 2, 2}, 0);
  const Lstm lstm(parameters, "lstm", 2, 3);
  const Linear linear(parameters, "linear", 3, 2);
  const Variable products = engine.variable("products", Role::data, {expected.size()}, dtype);

  const Program program = engine.record("products", [&](Tape& tape) {
    const auto product = [&](const Tensor& t) {
      return reshape(sum(t * tape.read(variable_of(engine, t.shape(), wave(t.shape(), 9), dtype))), {1});
    };
    const Tensor y = linear(lstm(tape.read(x)));
    std::vector<Tensor> parts{product(y)};
    // The second backward pass finds the LSTM's reserve as the first one did.
    for (const auto variables : {parameters.all().first(1), parameters.all().subspan(1)}) {
      tape.backward(sum(square(y)), variables);
      for (const Variable& variable : variables) parts.push_back(product(tape.gradient(variable)));
    }
    tape.assign(products, concatenate(parts, 0));
  });
  engine.bind();
  double phase = 0;
  for (const Variable& variable : parameters.all()) variable.write(wave(variable.shape(), phase++));
  engine.run(program);

  for (std::size_t k = 0; k < expected.size(); ++k) {
    CHECK(products.values()[k] == Approx(expected[k]).epsilon(dtype == DType::float32 ? 1e-5 : 1e-10));
  }
}

TEST_CASE("sequence layers refuse sizes and inputs that do not suit them") {
  Engine engine(cpu_backend({.threads = 1}));
  Parameters parameters(engine, DType::float32, 0);
  CHECK_THROWS_WITH(Lstm(parameters, "memory", 2, 0), mentions("layer 'memory'"));
  CHECK_THROWS_WITH(Linear(parameters, "head", 0, 2), mentions("layer 'head'"));

  const Lstm lstm(parameters, "lstm", 2, 3);
  const Linear linear(parameters, "linear", 3, 2);
  engine.record("wrong inputs", [&](Tape& tape) {
    CHECK_THROWS_WITH(lstm(tape.constant(0, DType::float32, {5, 2})), mentions("[length, batch, features]"));
    CHECK_THROWS_WITH(lstm(tape.constant(0, DType::float32, {5, 4, 7})), mentions("[5, 4, 7]"));
    CHECK_THROWS_WITH(lstm(tape.constant(0, DType::float64, {5, 4, 2})), mentions("float64"));
    CHECK_THROWS_WITH(linear(tape.constant(0, DType::float32, {6, 2})), mentions("[..., 3], not [6, 2]"));
  });
}

}  // namespace fempinn::test
