// One table that checks every operation on every back end.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <fempinn/autodiff/autodiff.hpp>

namespace fempinn::detail {

/// A differentiable input, drawn uniformly from [low, high).
struct RowInput {
  Shape shape;
  double low = -1;
  double high = 1;
};

using Expression = std::function<Tensor(std::span<const Tensor> inputs)>;

/// An expression whose value and gradients, in float32 and float64, are compared with those of the reference
/// kernels. The reference's gradients are in turn compared with finite differences.
struct Row {
  std::string name;
  std::vector<RowInput> inputs;
  /// Called for each engine and type. It makes the tables that the expression needs, which keeps them alive.
  std::function<Expression(Engine& engine, DType dtype)> build;
  /// Relative L2 error allowed in float32; in float64 it is 1e-7 of this, and against finite differences 0.1 of it.
  double tolerance = 1e-5;
  /// False for an operation that has no derivative: only the value is checked.
  bool differentiable = true;
};

/// A Row::build for an expression that needs no tables.
inline auto plain(Expression expression) {
  return [expression = std::move(expression)](Engine&, DType) { return expression; };
}

std::vector<Row> tensor_rows();
std::vector<Row> element_rows();
std::vector<Row> sparse_rows();
std::vector<Row> voxel_rows();
std::vector<Row> network_rows();
std::vector<Row> size_rows();
/// All of the above.
std::vector<Row> all_rows();

struct RowValues {
  std::vector<double> value;
  /// For each input, the gradient of a randomly weighted sum of the value.
  std::vector<std::vector<double>> gradients;
  bool operator==(const RowValues&) const = default;
};

/// Runs a row once. Its inputs are the same numbers in either type and on any back end.
RowValues evaluate_row(const Row& row, const std::shared_ptr<Backend>& backend, DType dtype,
                       const EngineOptions& options = {});

struct RowResult {
  std::string name;
  double value_error;              ///< float32, against the reference.
  double gradient_error;           ///< float32, against the reference.
  double finite_difference_error;  ///< The reference's gradient, against finite differences.
  std::string fault;               ///< Empty if the row passed.
};

RowResult check_row(const Row& row, const std::shared_ptr<Backend>& backend);

}  // namespace fempinn::detail
