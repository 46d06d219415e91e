#include <fempinn/physics/dual.hpp>

namespace fempinn::detail::dual {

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

Dual operator/(const Dual& a, const Dual& b) {
  const Folded inverse = 1 / b.value;
  return a * Dual(inverse, -1 * inverse * inverse * b.rate);
}

Dual exp(const Dual& x) {
  const Folded value = fempinn::exp(x.value.tensor());
  return Dual(value, value * x.rate);
}

Dual log(const Dual& x) { return Dual(fempinn::log(x.value.tensor()), x.rate / x.value); }

}  // namespace fempinn::detail::dual
