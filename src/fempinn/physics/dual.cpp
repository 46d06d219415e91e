#include <fempinn/physics/dual.hpp>

#include <cmath>

namespace fempinn::detail::dual {
namespace {

/// f(x), from the values of f and of its first two derivatives.
HyperDual by_chain_rule(const HyperDual& x, const Folded& f, const Folded& slope, const Folded& curvature) {
  return HyperDual(f, slope * x.first, slope * x.second, slope * x.mixed + curvature * x.first * x.second);
}

Folded folded_power(const Folded& x, double exponent) {
  if (exponent == 0) return 1;
  if (exponent == 1) return x;
  return x.is_number() ? Folded(std::pow(x.number(), exponent)) : fempinn::pow(x, exponent);
}

}  // namespace

Folded operator+(const Folded& a, const Folded& b) {
  if (a.is_number() && b.is_number()) return a.number() + b.number();
  return a.is(0) ? b : b.is(0) ? a : fempinn::operator+(a, b);
}

Folded operator-(const Folded& a, const Folded& b) {
  if (a.is_number() && b.is_number()) return a.number() - b.number();
  return b.is(0) ? a : fempinn::operator-(a, b);
}

Folded operator*(const Folded& a, const Folded& b) {
  if (a.is_number() && b.is_number()) return a.number() * b.number();
  if (a.is(0) || b.is(0)) return 0;
  return a.is(1) ? b : b.is(1) ? a : fempinn::operator*(a, b);
}

Folded operator/(const Folded& a, const Folded& b) {
  if (a.is_number() && b.is_number()) return a.number() / b.number();
  return a.is(0) || b.is(1) ? a : fempinn::operator/(a, b);
}

HyperDual operator-(const HyperDual& x) { return 0 - x; }

HyperDual operator+(const HyperDual& a, const HyperDual& b) {
  return HyperDual(a.value + b.value, a.first + b.first, a.second + b.second, a.mixed + b.mixed);
}

HyperDual operator-(const HyperDual& a, const HyperDual& b) {
  return HyperDual(a.value - b.value, a.first - b.first, a.second - b.second, a.mixed - b.mixed);
}

HyperDual operator*(const HyperDual& a, const HyperDual& b) {
  return HyperDual(a.value * b.value, a.first * b.value + a.value * b.first, a.second * b.value + a.value * b.second,
                   a.mixed * b.value + a.first * b.second + a.second * b.first + a.value * b.mixed);
}

HyperDual operator/(const HyperDual& a, const HyperDual& b) {
  const Folded inverse = 1 / b.value;
  return a * by_chain_rule(b, inverse, -1 * inverse * inverse, 2 * inverse * inverse * inverse);
}

HyperDual exp(const HyperDual& x) {
  const Folded value = x.value.is_number() ? Folded(std::exp(x.value.number())) : fempinn::exp(x.value.tensor());
  return by_chain_rule(x, value, value, value);
}

HyperDual log(const HyperDual& x) {
  const Folded value = x.value.is_number() ? Folded(std::log(x.value.number())) : fempinn::log(x.value.tensor());
  const Folded inverse = 1 / x.value;
  return by_chain_rule(x, value, inverse, -1 * inverse * inverse);
}

HyperDual sqrt(const HyperDual& x) { return pow(x, 0.5); }

HyperDual pow(const HyperDual& x, double exponent) {
  return by_chain_rule(x, folded_power(x.value, exponent), exponent * folded_power(x.value, exponent - 1),
                       exponent * (exponent - 1) * folded_power(x.value, exponent - 2));
}

}  // namespace fempinn::detail::dual
