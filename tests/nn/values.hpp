#pragma once

#include <cmath>
#include <vector>

#include <fempinn/autodiff/engine.hpp>
#include <fempinn/core/random.hpp>

namespace fempinn::test {

/// No values leave it zero.
inline Variable variable_of(Engine& engine, const Shape& shape, const std::vector<double>& values,
                            DType dtype = DType::float64) {
  static int count = 0;
  const Variable variable = engine.variable("variable " + std::to_string(++count), Role::data, shape, dtype);
  variable.write(values);
  return variable;
}

/// Numbers within +-1 that float32 holds exactly.
inline std::vector<double> random_values(Index count, Random& random) {
  std::vector<double> values(count);
  for (double& value : values) value = static_cast<float>(random.uniform(-1, 1));
  return values;
}

inline Variable random_variable(Engine& engine, const Shape& shape, DType dtype, Random& random) {
  return variable_of(engine, shape, random_values(shape.size(), random), dtype);
}

inline double relative_error(const std::vector<double>& values, const std::vector<double>& expected) {
  double error = 0, scale = 0;
  for (std::size_t k = 0; k < expected.size(); ++k) {
    error += (values.at(k) - expected[k]) * (values[k] - expected[k]);
    scale += expected[k] * expected[k];
  }
  return std::sqrt(error / scale);
}

}  // namespace fempinn::test
