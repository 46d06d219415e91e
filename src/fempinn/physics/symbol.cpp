#include <fempinn/physics/symbol.hpp>

#include <cmath>

#include <fempinn/physics/formula.hpp>

namespace fempinn {
namespace detail {
namespace {

const SymbolNode* made_by(SymbolOperation operation, const Symbol& x) {
  return x.node() && x.node()->operation == operation ? x.node() : nullptr;
}

std::optional<Symbol> simplified_power(const Symbol& base, const Symbol& exponent) {
  if (const SymbolNode* node = made_by(SymbolOperation::exp, base)) return exp(exponent * node->operands[0]);
  const std::optional<double> power = exponent.number();
  if (power == 0.5) return sqrt(base);
  if (!power || *power != std::round(*power) || std::abs(*power) > 8) return std::nullopt;
  Symbol product = 1;
  for (int k = 0; k < std::abs(*power); ++k) product = product * base;
  return *power < 0 ? 1 / product : product;
}

/// Laws are given J as exp(ln J) and I1 as (I1 - 3) + 3, and these rules give a small strain its digits back.
std::optional<Symbol> simplified(SymbolOperation operation, const Symbol& a, const Symbol& b, const Symbol& c) {
  using Operation = SymbolOperation;
  const std::optional<double> x = a.number(), y = b.number();
  switch (operation) {
    case Operation::add:
      if (x == 0 || y == 0) return x == 0 ? b : a;
      if (const SymbolNode* sum = made_by(Operation::add, a); y && sum && sum->operands[1].number()) {
        return sum->operands[0] + (*sum->operands[1].number() + *y);
      }
      break;
    case Operation::subtract:
      if (y) return a + -*y;
      break;
    case Operation::multiply:
      if (x == 0 || y == 0) return 0;
      if (x == 1 || y == 1) return x == 1 ? b : a;
      break;
    case Operation::divide:
      if (x == 0) return 0;
      if (y) return a * (1 / *y);
      break;
    case Operation::log:
      if (const SymbolNode* node = made_by(Operation::exp, a)) return node->operands[0];
      break;
    case Operation::pow:
      return simplified_power(a, b);
    case Operation::where:
      if (x) return *x != 0 ? b : c;
      if (y && y == c.number()) return b;
      break;
    default:
      break;
  }
  return std::nullopt;
}

}  // namespace

Symbol input_symbol(int input) {
  return Symbol(std::make_shared<const SymbolNode>(SymbolNode{SymbolOperation::input, {}, input}));
}

double apply_to_numbers(SymbolOperation operation, double a, double b, double c) {
  using Operation = SymbolOperation;
  switch (operation) {
    case Operation::exp:
      return std::exp(a);
    case Operation::log:
      return std::log(a);
    case Operation::sqrt:
      return std::sqrt(a);
    case Operation::sin:
      return std::sin(a);
    case Operation::cos:
      return std::cos(a);
    case Operation::tanh:
      return std::tanh(a);
    case Operation::add:
      return a + b;
    case Operation::subtract:
      return a - b;
    case Operation::multiply:
      return a * b;
    case Operation::divide:
      return a / b;
    case Operation::pow:
      return std::pow(a, b);
    case Operation::less:
      return a < b ? 1 : 0;
    case Operation::where:
      return a != 0 ? b : c;
    default:
      return a;
  }
}

Symbol apply(SymbolOperation operation, const Symbol& a, const Symbol& b, const Symbol& c) {
  if (!a.node() && !b.node() && !c.node()) return apply_to_numbers(operation, *a.number(), *b.number(), *c.number());
  if (const std::optional<Symbol> simple = simplified(operation, a, b, c)) return *simple;
  return Symbol(std::make_shared<const SymbolNode>(SymbolNode{operation, {a, b, c}}));
}

}  // namespace detail

using detail::SymbolOperation;

Symbol operator-(const Symbol& x) { return -1 * x; }
Symbol operator+(const Symbol& a, const Symbol& b) { return apply(SymbolOperation::add, a, b); }
Symbol operator-(const Symbol& a, const Symbol& b) { return apply(SymbolOperation::subtract, a, b); }
Symbol operator*(const Symbol& a, const Symbol& b) { return apply(SymbolOperation::multiply, a, b); }
Symbol operator/(const Symbol& a, const Symbol& b) { return apply(SymbolOperation::divide, a, b); }
Symbol operator<(const Symbol& a, const Symbol& b) { return apply(SymbolOperation::less, a, b); }
Symbol exp(const Symbol& x) { return apply(SymbolOperation::exp, x); }
Symbol log(const Symbol& x) { return apply(SymbolOperation::log, x); }
Symbol sqrt(const Symbol& x) { return apply(SymbolOperation::sqrt, x); }
Symbol sin(const Symbol& x) { return apply(SymbolOperation::sin, x); }
Symbol cos(const Symbol& x) { return apply(SymbolOperation::cos, x); }
Symbol tanh(const Symbol& x) { return apply(SymbolOperation::tanh, x); }
Symbol detach(const Symbol& x) { return apply(SymbolOperation::detach, x); }
Symbol pow(const Symbol& base, const Symbol& exponent) { return apply(SymbolOperation::pow, base, exponent); }
Symbol where(const Symbol& condition, const Symbol& a, const Symbol& b) {
  return apply(SymbolOperation::where, condition, a, b);
}

/// It halves the table, so that the formula is not nested as deeply as the table is long.
Symbol interpolate(const Symbol& x, std::span<const Symbol> abscissas, std::span<const Symbol> ordinates) {
  if (abscissas.size() == 1) return ordinates[0];
  if (abscissas.size() == 2) {
    const Symbol slope = (ordinates[1] - ordinates[0]) / (abscissas[1] - abscissas[0]);
    return ordinates[0] + slope * (min(max(x, abscissas[0]), abscissas[1]) - abscissas[0]);
  }
  const std::size_t middle = abscissas.size() / 2;
  return where(x < abscissas[middle], interpolate(x, abscissas.first(middle + 1), ordinates.first(middle + 1)),
               interpolate(x, abscissas.subspan(middle), ordinates.subspan(middle)));
}

}  // namespace fempinn
