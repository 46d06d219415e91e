#pragma once

#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include <fempinn/autodiff/engine.hpp>
#include <fempinn/core/random.hpp>

namespace fempinn::test {

using Values = std::vector<double>;

/// Drawn uniformly from [low, high).
inline Values random_values(Index count, Random& random, double low = -1, double high = 1) {
  Values values(count);
  for (double& value : values) value = random.uniform(low, high);
  return values;
}

/// A variable with values drawn uniformly from [-1, 1).
inline Variable random_variable(Engine& engine, Random& random, const Shape& shape, DType dtype = DType::float32) {
  const Variable variable = engine.variable("random", Role::weights, shape, dtype);
  variable.write(random_values(shape.size(), random));
  return variable;
}

inline double dot(const Values& a, const Values& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

/// |a - b| / |b|
inline double relative_distance(std::span<const double> a, std::span<const double> b) {
  if (a.size() < b.size()) return INFINITY;
  double difference = 0;
  double size = 0;
  for (std::size_t k = 0; k < b.size(); ++k) {
    difference += (a[k] - b[k]) * (a[k] - b[k]);
    size += b[k] * b[k];
  }
  return std::sqrt(difference / size);
}

}  // namespace fempinn::test
