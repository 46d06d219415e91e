#include <fempinn/autodiff/elementwise.hpp>

#include <algorithm>

#include <fempinn/autodiff/fusable.hpp>
#include <fempinn/autodiff/loop.hpp>
#include <fempinn/autodiff/tape.hpp>
#include <fempinn/core/fail.hpp>

namespace fempinn {
namespace {

using detail::Opcode;

Shape broadcast_shapes(Opcode opcode, const Shape& a, const Shape& b) {
  const Shape& shorter = a.rank() < b.rank() ? a : b;
  Shape result = a.rank() < b.rank() ? b : a;
  for (int axis = -shorter.rank(); axis < 0; ++axis) {
    if (result[axis] == 1) result[axis] = shorter[axis];
    if (shorter[axis] != 1 && shorter[axis] != result[axis]) {
      detail::refuse("{}: shapes {} and {} do not broadcast", name_of(opcode), a.text(), b.text());
    }
  }
  return result;
}

Tensor pointwise(Opcode opcode, std::initializer_list<Operand> operands) {
  const auto* first = std::find_if(operands.begin(), operands.end(), [](const Operand& x) { return !x.is_number(); });
  if (first == operands.end()) detail::refuse("{}: one operand at least must be a tensor", name_of(opcode));
  detail::require_real(name_of(opcode), first->tensor());
  Tape& tape = first->tensor().tape();
  TensorType type = first->tensor().type();

  std::array<Tensor, 3> inputs;
  std::size_t count = 0;
  for (const Operand& operand : operands) {
    const Tensor input = operand.is_number() ? tape.constant(operand.number(), type.dtype) : operand.tensor();
    if (input.dtype() != type.dtype) {
      detail::refuse("{}: the operands are {} and {}; cast one", name_of(opcode), name_of(type.dtype),
                     name_of(input.dtype()));
    }
    type.shape = broadcast_shapes(opcode, type.shape, input.shape());
    inputs[count++] = input;
  }
  return tape.record(detail::elementwise_operation, std::span(inputs).first(count), type, detail::Attributes(opcode));
}

/// The gradient with respect to one operand, before it is summed over the axes along which that was broadcast.
Tensor pointwise_derivative(const detail::Adjoint& adjoint, int input) {
  const Tensor& g = adjoint.gradient;
  const Tensor& y = adjoint.output;
  const Tensor& a = adjoint.inputs.front();
  const Tensor& b = adjoint.inputs.back();
  const bool first = input == 0;
  // clang-format off
  switch (adjoint.attributes.as<Opcode>()) {
    case Opcode::negate:   return -g;
    case Opcode::abs:      return g * (less(0, a) - less(a, 0));
    case Opcode::sqrt:     return 0.5 * g / y;
    case Opcode::exp:      return g * y;
    case Opcode::log:      return g / a;
    case Opcode::sin:      return g * cos(a);
    case Opcode::cos:      return -g * sin(a);
    case Opcode::tanh:     return g * (1 - y * y);
    case Opcode::sigmoid:  return g * y * (1 - y);
    case Opcode::add:      return g;
    case Opcode::subtract: return first ? g : -g;
    case Opcode::multiply: return g * (first ? b : a);
    case Opcode::divide:   return first ? g / b : -(g * y / b);
    case Opcode::power:    return first ? where(b, g * b * pow(a, b - 1), 0) : where(a, g * y * log(a), 0);
    case Opcode::maximum:  return first ? where(less(a, b), 0, g) : where(less(a, b), g, 0);
    case Opcode::minimum:  return first ? where(less(b, a), 0, g) : where(less(b, a), g, 0);
    case Opcode::select:   return first ? Tensor() : input == 1 ? where(a, g, 0) : where(a, 0, g);
    default:               return {};
  }
  // clang-format on
}

Tensor elementwise_derivative(const detail::Adjoint& adjoint, int input) {
  const Tensor gradient = pointwise_derivative(adjoint, input);
  return gradient ? detail::sum_to(gradient, adjoint.inputs[input].shape()) : gradient;
}

Tensor cast_derivative(const detail::Adjoint& adjoint, int) {
  return cast(adjoint.gradient, adjoint.inputs[0].dtype());
}

}  // namespace

const detail::Operation detail::elementwise_operation{"elementwise", elementwise_derivative};
const detail::Operation detail::cast_operation{"cast", cast_derivative};

const char* detail::name_of(Opcode opcode) {
  constexpr std::array<const char*, opcode_count> names{
      "load", "constant", "negate",   "abs",    "sqrt",  "exp",     "log",     "sin",  "cos",   "tanh",  "sigmoid",
      "add",  "subtract", "multiply", "divide", "power", "maximum", "minimum", "less", "equal", "select"};
  return names[static_cast<std::size_t>(opcode)];
}

void detail::require_real(const char* operation, const Tensor& x) {
  if (x.dtype() == DType::int32) refuse("{}: needs float32 or float64 values, not int32", operation);
}

Tensor operator-(const Tensor& x) { return pointwise(Opcode::negate, {x}); }
Tensor operator+(const Operand& a, const Operand& b) { return pointwise(Opcode::add, {a, b}); }
Tensor operator-(const Operand& a, const Operand& b) { return pointwise(Opcode::subtract, {a, b}); }
Tensor operator*(const Operand& a, const Operand& b) { return pointwise(Opcode::multiply, {a, b}); }
Tensor operator/(const Operand& a, const Operand& b) { return pointwise(Opcode::divide, {a, b}); }

Tensor abs(const Tensor& x) { return pointwise(Opcode::abs, {x}); }
Tensor square(const Tensor& x) { return x * x; }
Tensor sqrt(const Tensor& x) { return pointwise(Opcode::sqrt, {x}); }
Tensor exp(const Tensor& x) { return pointwise(Opcode::exp, {x}); }
Tensor log(const Tensor& x) { return pointwise(Opcode::log, {x}); }
Tensor sin(const Tensor& x) { return pointwise(Opcode::sin, {x}); }
Tensor cos(const Tensor& x) { return pointwise(Opcode::cos, {x}); }
Tensor tanh(const Tensor& x) { return pointwise(Opcode::tanh, {x}); }
Tensor sigmoid(const Tensor& x) { return pointwise(Opcode::sigmoid, {x}); }
Tensor silu(const Tensor& x) { return x * sigmoid(x); }
Tensor relu(const Tensor& x) { return maximum(0, x); }

Tensor pow(const Operand& base, const Operand& exponent) {
  if (exponent.is_number() && !base.is_number() && exponent.number() == 2) return square(base.tensor());
  return pointwise(Opcode::power, {base, exponent});
}

Tensor maximum(const Operand& a, const Operand& b) { return pointwise(Opcode::maximum, {a, b}); }
Tensor minimum(const Operand& a, const Operand& b) { return pointwise(Opcode::minimum, {a, b}); }
Tensor clamp(const Tensor& x, const Operand& low, const Operand& high) { return minimum(maximum(x, low), high); }

Tensor less(const Operand& a, const Operand& b) { return pointwise(Opcode::less, {a, b}); }
Tensor equal(const Operand& a, const Operand& b) { return pointwise(Opcode::equal, {a, b}); }

Tensor where(const Tensor& condition, const Operand& a, const Operand& b) {
  return pointwise(Opcode::select, {condition, a, b});
}

Tensor cast(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (x.dtype() == DType::int32 || dtype == DType::int32) detail::refuse("cast: only between float32 and float64");
  return x.tape().record(detail::cast_operation, {x}, {x.shape(), dtype});
}

Tensor detach(const Tensor& x) {
  const NoGradient constant(x.tape());
  return x.tape().record(detail::reshape_operation, {x}, x.type());
}

}  // namespace fempinn
