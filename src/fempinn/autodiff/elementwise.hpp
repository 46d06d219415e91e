// Operations on each value. Operands broadcast as in NumPy and share one floating-point type. Chains of these, with
// the views of layout.hpp and a closing reduction, are fused, so their intermediates take no memory.
// On the CPU, functions are within 3 machine epsilons of relative error, and agree with the C library at zeros,
// infinities and NaN, but sigmoid may give 0 for a subnormal number. sin, cos, and pow in float64 are not vectorised.
#pragma once

#include <fempinn/autodiff/tensor.hpp>

namespace fempinn {

/// A tensor, or a number that takes on the type of the tensor beside it.
class Operand {
 public:
  Operand(const Tensor& tensor) : tensor_(tensor), is_number_(false) {}
  Operand(double number) : number_(number) {}

  bool is_number() const { return is_number_; }
  const Tensor& tensor() const { return tensor_; }
  double number() const { return number_; }

 private:
  Tensor tensor_;
  double number_ = 0;
  bool is_number_ = true;
};

Tensor operator-(const Tensor& x);
Tensor operator+(const Operand& a, const Operand& b);
Tensor operator-(const Operand& a, const Operand& b);
Tensor operator*(const Operand& a, const Operand& b);
Tensor operator/(const Operand& a, const Operand& b);

Tensor abs(const Tensor& x);
Tensor square(const Tensor& x);
Tensor sqrt(const Tensor& x);
Tensor exp(const Tensor& x);
Tensor log(const Tensor& x);
Tensor sin(const Tensor& x);
Tensor cos(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor sigmoid(const Tensor& x);
Tensor silu(const Tensor& x);
Tensor relu(const Tensor& x);
Tensor pow(const Operand& base, const Operand& exponent);

/// NaN in either operand gives NaN.
Tensor maximum(const Operand& a, const Operand& b);
Tensor minimum(const Operand& a, const Operand& b);
Tensor clamp(const Tensor& x, const Operand& low, const Operand& high);

/// 1 where the relation holds and 0 elsewhere. equal(x, x) finds the values that are not NaN.
Tensor less(const Operand& a, const Operand& b);
Tensor equal(const Operand& a, const Operand& b);
/// `a` where the condition is not 0, and `b` elsewhere. NaN on the side not taken does no harm to the value.
Tensor where(const Tensor& condition, const Operand& a, const Operand& b);

/// Converts between float32 and float64.
Tensor cast(const Tensor& x, DType dtype);
/// The same values, as a constant in a backward pass.
Tensor detach(const Tensor& x);

}  // namespace fempinn
