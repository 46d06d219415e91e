// SOAP for one matrix as it is usually written, with exact eigenvectors: the peer of the library's.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include <fempinn/core/shape.hpp>

namespace fempinn::test {

struct Dense {
  Index rows, columns;
  std::vector<double> values;

  Dense(Index rows, Index columns) : rows(rows), columns(columns), values(rows * columns) {}
  double& operator()(Index i, Index j) { return values[i * columns + j]; }
  double operator()(Index i, Index j) const { return values[i * columns + j]; }

  static Dense identity(Index n) {
    Dense result(n, n);
    for (Index k = 0; k < n; ++k) result(k, k) = 1;
    return result;
  }

  Dense transposed() const {
    Dense result(columns, rows);
    for (Index k = 0; k < rows * columns; ++k) result(k % columns, k / columns) = values[k];
    return result;
  }

  Dense operator*(const Dense& other) const {
    Dense result(rows, other.columns);
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < other.columns; ++j) {
        for (Index k = 0; k < columns; ++k) result(i, j) += (*this)(i, k) * other(k, j);
      }
    }
    return result;
  }
};

/// By Jacobi's rotations: one in each row, in order of falling eigenvalue.
inline Dense eigenvectors(Dense matrix) {
  const Index n = matrix.rows;
  Dense vectors = Dense::identity(n);
  for (int sweep = 0; sweep < 8; ++sweep) {
    for (Index p = 0; p < n; ++p) {
      for (Index q = p + 1; q < n; ++q) {
        // This branch of the angle leaves the larger value at p, so the sweeps sort as well.
        const double angle = std::atan2(2 * matrix(p, q), matrix(p, p) - matrix(q, q)) / 2;
        const auto rotate = [c = std::cos(angle), s = std::sin(angle)](double& x, double& y) {
          const double turned = c * x + s * y;
          y = c * y - s * x;
          x = turned;
        };
        for (Index k = 0; k < n; ++k) rotate(matrix(p, k), matrix(q, k));
        for (Index k = 0; k < n; ++k) rotate(matrix(k, p), matrix(k, q));
        for (Index k = 0; k < n; ++k) rotate(vectors(p, k), vectors(q, k));
      }
    }
  }
  return vectors;
}

class ExactSoap {
 public:
  ExactSoap(Index rows, Index columns)
      : weight_(rows, columns),
        mean_(rows, columns),
        square_(rows, columns),
        left_covariance_(rows, rows),
        right_covariance_(columns, columns),
        left_(Dense::identity(rows)),
        right_(Dense::identity(columns)) {}

  /// Returns the new weight.
  std::vector<double> step(const std::vector<double>& gradient_values, double rate) {
    Dense gradient = weight_;
    gradient.values = gradient_values;
    blend(left_covariance_, gradient * gradient.transposed());
    blend(right_covariance_, gradient.transposed() * gradient);
    if (steps_ % 10 == 1) {
      left_ = eigenvectors(left_covariance_);
      right_ = eigenvectors(right_covariance_);
    }
    const double bias = 1 - std::pow(decay, ++steps_);

    Dense squares = left_ * gradient * right_.transposed();
    for (double& value : squares.values) value *= value;
    blend(square_, squares);
    blend(mean_, gradient);
    const std::vector<double>& second = square_.values;
    const double floor = 1e-3 * std::sqrt(std::reduce(second.begin(), second.end()) / second.size() / bias) + 1e-12;
    Dense change = left_ * mean_ * right_.transposed();
    for (std::size_t k = 0; k < second.size(); ++k) {
      change.values[k] = std::clamp(change.values[k] / bias / (std::sqrt(second[k] / bias) + floor), -3.0, 3.0);
    }
    change = left_.transposed() * change * right_;
    for (std::size_t k = 0; k < second.size(); ++k) weight_.values[k] -= rate * change.values[k];
    return weight_.values;
  }

 private:
  static constexpr double decay = 0.95;

  static void blend(Dense& average, const Dense& value) {
    for (std::size_t k = 0; k < value.values.size(); ++k) {
      average.values[k] = decay * average.values[k] + (1 - decay) * value.values[k];
    }
  }

  Dense weight_, mean_, square_, left_covariance_, right_covariance_, left_, right_;
  int steps_ = 0;
};

}  // namespace fempinn::test
