// Dual numbers whose parts are tensors on a tape. A formula written for a generic scalar and evaluated on these records
// its own first and second derivatives as elementwise operations, which every back end runs and can differentiate.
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

/// value + first e1 + second e2 + mixed e1 e2, where e1^2 = e2^2 = 0. A function of these gives its derivatives along
/// two directions, and in `mixed` its second derivative along both.
struct HyperDual {
  Folded value, first, second, mixed;

  HyperDual(double number = 0) : value(number) {}
  explicit HyperDual(const Folded& value, const Folded& first = {}, const Folded& second = {}, const Folded& mixed = {})
      : value(value), first(first), second(second), mixed(mixed) {}

  friend HyperDual operator-(const HyperDual& x);
  friend HyperDual operator+(const HyperDual& a, const HyperDual& b);
  friend HyperDual operator-(const HyperDual& a, const HyperDual& b);
  friend HyperDual operator*(const HyperDual& a, const HyperDual& b);
  friend HyperDual operator/(const HyperDual& a, const HyperDual& b);
  friend HyperDual exp(const HyperDual& x);
  friend HyperDual log(const HyperDual& x);
  friend HyperDual sqrt(const HyperDual& x);
  friend HyperDual pow(const HyperDual& x, double exponent);
};

}  // namespace dual

using dual::Folded;
using dual::HyperDual;

}  // namespace fempinn::detail
