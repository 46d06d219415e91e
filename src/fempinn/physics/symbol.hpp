#pragma once

#include <memory>
#include <optional>
#include <span>

namespace fempinn {

namespace detail {
struct SymbolNode;
}

/// The number type of a law. Arithmetic on symbols computes nothing: it writes down a formula, which the library
/// differentiates and then evaluates at all Gauss points. So a law chooses between values with `where`, not with `if`.
class Symbol {
 public:
  Symbol(double number = 0) : number_(number) {}
  explicit Symbol(std::shared_ptr<const detail::SymbolNode> node) : node_(std::move(node)) {}

  /// Its value, if that depends on nothing.
  std::optional<double> number() const { return node_ ? std::nullopt : std::optional(number_); }
  const detail::SymbolNode* node() const { return node_.get(); }

  friend Symbol operator-(const Symbol& x);
  friend Symbol operator+(const Symbol& a, const Symbol& b);
  friend Symbol operator-(const Symbol& a, const Symbol& b);
  friend Symbol operator*(const Symbol& a, const Symbol& b);
  friend Symbol operator/(const Symbol& a, const Symbol& b);
  Symbol& operator+=(const Symbol& other) { return *this = *this + other; }
  Symbol& operator-=(const Symbol& other) { return *this = *this - other; }

  friend Symbol exp(const Symbol& x);
  friend Symbol log(const Symbol& x);
  friend Symbol sqrt(const Symbol& x);
  friend Symbol sin(const Symbol& x);
  friend Symbol cos(const Symbol& x);
  friend Symbol tanh(const Symbol& x);
  friend Symbol pow(const Symbol& base, const Symbol& exponent);

  /// 1 where the relation holds, and 0 elsewhere.
  friend Symbol operator<(const Symbol& a, const Symbol& b);
  friend Symbol operator>(const Symbol& a, const Symbol& b) { return b < a; }
  /// `a` where the condition is not 0, and `b` elsewhere. NaN on the side that is not taken does no harm.
  friend Symbol where(const Symbol& condition, const Symbol& a, const Symbol& b);
  friend Symbol min(const Symbol& a, const Symbol& b) { return where(b < a, b, a); }
  friend Symbol max(const Symbol& a, const Symbol& b) { return where(a < b, b, a); }
  friend Symbol abs(const Symbol& x) { return where(x < 0, -x, x); }
  /// The same value, as a constant in every derivative.
  friend Symbol detach(const Symbol& x);

 private:
  std::shared_ptr<const detail::SymbolNode> node_;
  double number_ = 0;
};

/// The piecewise linear function through some points, whose abscissas rise. It is constant beyond the ends.
Symbol interpolate(const Symbol& x, std::span<const Symbol> abscissas, std::span<const Symbol> ordinates);

}  // namespace fempinn
