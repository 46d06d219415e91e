#pragma once

#include <cmath>
#include <vector>

#include <support/values.hpp>

namespace fempinn::test {

/// No values leave it zero.
inline Variable variable_of(Engine& engine, const Shape& shape, const std::vector<double>& values,
                            DType dtype = DType::float64) {
  static int count = 0;
  const Variable variable = engine.variable("variable " + std::to_string(++count), Role::data, shape, dtype);
  variable.write(values);
  return variable;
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
