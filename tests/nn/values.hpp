#pragma once

#include <string>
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

}  // namespace fempinn::test
