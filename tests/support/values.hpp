#pragma once

#include <vector>

#include <fempinn/autodiff/engine.hpp>
#include <fempinn/core/random.hpp>

namespace fempinn::test {

/// A variable with values drawn uniformly from [low, high).
inline Variable random_variable(Engine& engine, Random& random, const Shape& shape, DType dtype = DType::float32,
                                double low = -1, double high = 1) {
  const Variable variable = engine.variable("random", Role::weights, shape, dtype);
  std::vector<double> values(shape.size());
  for (double& value : values) value = random.uniform(low, high);
  variable.write(values);
  return variable;
}

}  // namespace fempinn::test
