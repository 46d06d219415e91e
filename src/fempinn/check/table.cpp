#include <fempinn/check/table.hpp>

#include <fmt/core.h>

#include <cmath>

#include <fempinn/core/error.hpp>
#include <fempinn/core/random.hpp>
#include <fempinn/cpu/backend.hpp>

namespace fempinn::detail {
namespace {

constexpr double float64_share_of_tolerance = 1e-7;
constexpr double finite_difference_share_of_tolerance = 0.1;

/// Numbers that float32 holds exactly.
std::vector<double> draw_values(Random& random, Index count, double low, double high) {
  std::vector<double> values(count);
  for (double& value : values) value = static_cast<float>(random.uniform(low, high));
  return values;
}

/// The larger of two errors. NaN is larger than any.
double worse(double a, double b) { return a > b || std::isnan(a) ? a : b; }

double error_ratio(double error, double scale) { return error == 0 ? 0 : error / scale; }

double relative_l2_error(const std::vector<double>& values, const std::vector<double>& expected) {
  if (values.size() != expected.size()) return INFINITY;
  double error = 0;
  double scale = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    error += (values[i] - expected[i]) * (values[i] - expected[i]);
    scale += expected[i] * expected[i];
  }
  return std::sqrt(error_ratio(error, scale));
}

double worst_gradient_error(const RowValues& values, const RowValues& expected) {
  double error = 0;
  for (std::size_t input = 0; input < values.gradients.size(); ++input) {
    error = worse(error, relative_l2_error(values.gradients[input], expected.gradients[input]));
  }
  return error;
}

/// A row on an engine of its own.
class RowRun {
 public:
  RowRun(const Row& row, const std::shared_ptr<Backend>& backend, DType dtype, const EngineOptions& options)
      : row_(row), engine_(backend, options), expression_(row.build(engine_, dtype)) {
    for (const RowInput& input : row.inputs) {
      points_.push_back(draw_values(random_, input.shape.size(), input.low, input.high));
      inputs_.push_back(engine_.variable(fmt::format("input {}", inputs_.size()), Role::weights, input.shape, dtype));
      inputs_.back().write(points_.back());
      if (!row.differentiable) continue;
      gradients_.push_back(
          engine_.variable(fmt::format("gradient {}", gradients_.size()), Role::data, input.shape, dtype));
    }
    // The first recording only tells the value's shape.
    TensorType type;
    engine_.record("shape", [&](Tape& tape) { type = record_value(tape).type(); });
    value_ = engine_.variable("value", Role::data, type.shape, type.dtype);
    const Variable weights = engine_.variable("weights", Role::data, type.shape, type.dtype);
    weights_ = draw_values(random_, type.shape.size(), -1, 1);
    weights.write(weights_);

    forward_ = engine_.record("value", [&](Tape& tape) { tape.assign(value_, record_value(tape)); });
    both_ = engine_.record("value and gradients", [&](Tape& tape) {
      const Tensor value = record_value(tape);
      tape.assign(value_, value);
      if (gradients_.empty()) return;
      tape.backward(sum(value * tape.read(weights)), inputs_);
      for (std::size_t i = 0; i < inputs_.size(); ++i) tape.assign(gradients_[i], tape.gradient(inputs_[i]));
    });
  }

  RowValues values() {
    engine_.run(both_);
    RowValues values{value_.values(), {}};
    for (const Variable& gradient : gradients_) values.gradients.push_back(gradient.values());
    return values;
  }

  /// How far a gradient is from central differences along a random direction. `step` is a share of the input's range.
  double finite_difference_error(std::size_t input, const std::vector<double>& gradient, double step) {
    const double reach = step * (row_.inputs[input].high - row_.inputs[input].low);
    const std::vector<double> direction = draw_values(random_, std::ssize(gradient), -reach, reach);
    const std::vector<double> ahead = moved_value(input, direction, 1);
    const std::vector<double> behind = moved_value(input, direction, -1);
    inputs_[input].write(points_[input]);

    double error = 0;
    for (std::size_t i = 0; i < ahead.size(); ++i) error += weights_[i] * (ahead[i] - behind[i]) / 2;
    // The slope along one direction may happen to be near zero, so the error is relative to its typical size.
    double variance = 0;
    for (std::size_t i = 0; i < gradient.size(); ++i) {
      error -= gradient[i] * direction[i];
      variance += gradient[i] * gradient[i] * reach * reach / 3;
    }
    return error_ratio(std::abs(error), std::sqrt(variance));
  }

 private:
  Tensor record_value(Tape& tape) const {
    std::vector<Tensor> tensors;
    tensors.reserve(inputs_.size());
    for (const Variable& input : inputs_) tensors.push_back(tape.read(input));
    return expression_(tensors);
  }

  std::vector<double> moved_value(std::size_t input, const std::vector<double>& direction, double sign) {
    std::vector<double> point = points_[input];
    for (std::size_t i = 0; i < point.size(); ++i) point[i] += sign * direction[i];
    inputs_[input].write(point);
    engine_.run(forward_);
    return value_.values();
  }

  const Row& row_;
  Engine engine_;
  Expression expression_;
  Random random_{1};
  std::vector<std::vector<double>> points_;
  std::vector<double> weights_;
  std::vector<Variable> inputs_, gradients_;
  Variable value_;
  Program forward_{}, both_{};
};

void compare_with_reference(const Row& row, const std::shared_ptr<Backend>& backend, RowResult& result) {
  const auto hold = [&](const char* what, double error, double allowed) {
    if (error <= allowed || !result.fault.empty()) return;
    result.fault = fmt::format("{} by {:.2g}, where {:.2g} is allowed", what, error, allowed);
  };

  // The reference runs unfused, so that the fusion pass is checked with the kernels.
  RowRun reference(row, cpu_backend({.threads = 1, .reference = true}), DType::float64, {.fuse = false});
  const RowValues expected = reference.values();

  const RowValues single = evaluate_row(row, backend, DType::float32);
  result.value_error = relative_l2_error(single.value, expected.value);
  result.gradient_error = worst_gradient_error(single, expected);
  hold("the float32 value is off", result.value_error, row.tolerance);
  hold("a float32 gradient is off", result.gradient_error, row.tolerance);

  const RowValues twice = evaluate_row(row, backend, DType::float64);
  const double tight = float64_share_of_tolerance * row.tolerance;
  hold("the float64 value is off", relative_l2_error(twice.value, expected.value), tight);
  hold("a float64 gradient is off", worst_gradient_error(twice, expected), tight);

  const double allowed = finite_difference_share_of_tolerance * row.tolerance;
  result.finite_difference_error = 0;
  for (std::size_t input = 0; input < expected.gradients.size(); ++input) {
    double error = reference.finite_difference_error(input, expected.gradients[input], 1e-5);
    // A step may straddle a kink, such as relu's. A wrong derivative is just as wrong for a shorter one.
    if (error > allowed) error = reference.finite_difference_error(input, expected.gradients[input], 1e-7);
    result.finite_difference_error = worse(result.finite_difference_error, error);
  }
  hold("a derivative differs from finite differences", result.finite_difference_error, allowed);
}

}  // namespace

std::vector<Row> all_rows() {
  std::vector<Row> rows;
  for (const auto part : {tensor_rows, element_rows, sparse_rows, voxel_rows, network_rows, size_rows}) {
    for (Row& row : part()) rows.push_back(std::move(row));
  }
  return rows;
}

RowValues evaluate_row(const Row& row, const std::shared_ptr<Backend>& backend, DType dtype,
                       const EngineOptions& options) {
  return RowRun(row, backend, dtype, options).values();
}

RowResult check_row(const Row& row, const std::shared_ptr<Backend>& backend) {
  RowResult result{row.name, NAN, NAN, NAN, {}};
  try {
    compare_with_reference(row, backend, result);
  } catch (const Error& error) {
    result.fault = error.what();
  }
  return result;
}

}  // namespace fempinn::detail
