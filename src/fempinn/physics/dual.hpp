// Dual numbers whose parts are tensors on a tape. A force that is written with these records its own tangent.
#pragma once

#include <fempinn/autodiff/elementwise.hpp>

namespace fempinn::detail {

/// Keeps these operators from competing with those of plain tensors.
namespace dual {

/// A tensor or a number. Arithmetic on numbers is done at once, so a derivative that is zero records nothing.
class Folded : public Operand {
 public:
  using Operand::Operand;
  Folded() : Operand(0.0) {}

  bool is(double value) const { return is_number() && number() == value; }

  friend Folded operator+(const Folded& a, const Folded& b);
  friend Folded operator-(const Folded& a, const Folded& b);
  friend Folded operator*(const Folded& a, const Folded& b);
  friend Folded operator/(const Folded& a, const Folded& b);
};

/// A value, and its rate along one direction.
struct Dual {
  Folded value, rate;

  Dual(double number = 0) : value(number) {}
  explicit Dual(const Folded& value, const Folded& rate = {}) : value(value), rate(rate) {}

  friend Dual operator+(const Dual& a, const Dual& b) { return Dual(a.value + b.value, a.rate + b.rate); }
  friend Dual operator-(const Dual& a, const Dual& b) { return Dual(a.value - b.value, a.rate - b.rate); }
  friend Dual operator*(const Dual& a, const Dual& b) {
    return Dual(a.value * b.value, a.rate * b.value + a.value * b.rate);
  }
  friend Dual operator/(const Dual& a, const Dual& b);
  /// These two need a value that is a tensor, and not a number.
  friend Dual exp(const Dual& x);
  friend Dual log(const Dual& x);
};

}  // namespace dual

using dual::Dual;
using dual::Folded;

}  // namespace fempinn::detail
