#include <fempinn/autodiff/matmul.hpp>

#include <fempinn/autodiff/fusable.hpp>
#include <fempinn/autodiff/layout.hpp>
#include <fempinn/autodiff/primitives.hpp>
#include <fempinn/autodiff/tape.hpp>
#include <fempinn/core/fail.hpp>

namespace fempinn {
namespace {

using detail::transposes;

Tensor matmul_derivative(const detail::Adjoint& adjoint, int input) {
  using enum Transposed;
  const Tensor& a = adjoint.inputs[0];
  const Tensor& b = adjoint.inputs[1];
  const Tensor& g = adjoint.gradient;
  // clang-format off
  switch (adjoint.attributes.as<Transposed>()) {
    case neither: return input == 0 ? matmul(g, b, right) : matmul(a, g, left);
    case left:    return input == 0 ? matmul(b, g, right) : matmul(a, g);
    case right:   return input == 0 ? matmul(g, b)        : matmul(g, a, left);
    default:      return input == 0 ? matmul(b, g, both)  : matmul(g, a, both);
  }
  // clang-format on
}

/// 2 B M N K, from |A| |B| |C| = B^3 (M N K)^2, which holds whatever is transposed.
double matmul_cost(std::span<const TensorType> inputs, const TensorType& output) {
  const auto values = [](const TensorType& type) { return static_cast<double>(type.shape.size()); };
  return 2 * std::sqrt(values(inputs[0]) * values(inputs[1]) * values(output) / output.shape.outer(-2));
}

}  // namespace

const detail::Operation detail::matmul_operation{"matmul", matmul_derivative, matmul_cost};

Tensor matmul(const Tensor& left, const Tensor& right, Transposed transposed) {
  detail::require_real("matmul", left);
  const Shape a = left.shape();
  const Shape b = right.shape();
  const int depth_in_a = transposes(transposed, Transposed::left) ? -2 : -1;
  const int depth_in_b = transposes(transposed, Transposed::right) ? -1 : -2;
  const bool stacked_rows = b.rank() == 2 && a.rank() >= 1 && depth_in_a == -1;
  const bool alike = a.rank() == b.rank() && (a.rank() == 2 || (a.rank() == 3 && a[0] == b[0]));
  if (!(alike || stacked_rows) || a[depth_in_a] != b[depth_in_b] || left.dtype() != right.dtype()) {
    detail::refuse("matmul: cannot multiply {} {}{} by {} {}{}", name_of(left.dtype()), a.text(),
                   depth_in_a == -2 ? " transposed" : "", name_of(right.dtype()), b.text(),
                   depth_in_b == -1 ? " transposed" : "");
  }
  const Index columns = b[-3 - depth_in_b];
  if (!alike) return reshape(matmul(reshape(left, {-1, a[-1]}), right, transposed), a.with(-1, columns));
  const Shape shape = a.with(-2, a[-3 - depth_in_a]).with(-1, columns);
  return left.tape().record(detail::matmul_operation, {left, right}, {shape, left.dtype()},
                            detail::Attributes(transposed));
}

}  // namespace fempinn
