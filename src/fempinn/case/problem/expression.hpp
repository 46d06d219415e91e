// The small language in which a problem gives its materials, supports, loads, shape and outputs.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <fempinn/physics/symbol.hpp>

namespace fempinn::detail {

/// A formula of some numbered variables. Evaluating it allocates nothing.
class Expression {
 public:
  Expression(double constant = 0);
  /// `variables` are in lower case, and match in any case. A mistake is refused, with a message that starts with
  /// `place`.
  Expression(std::string text, std::span<const std::string> variables, const std::string& place);

  /// The names that the language has for its functions and constants.
  static std::vector<std::string> reserved_names();

  double operator()(std::span<const double> variables) const;
  /// Evaluates it on symbols, for a law. A function with no symbolic form is refused, in a message that starts with
  /// `place`.
  Symbol trace(std::span<const Symbol> variables, const std::string& place) const;
  /// The source, which is empty for the factors that `separated` makes.
  const std::string& text() const { return text_; }
  /// Whether it reads any variable from `first` to the one before `end`.
  bool uses(int first, int end = INT32_MAX) const;
  bool is_zero() const { return !uses(0) && (*this)({}) == 0; }
  /// Whether it is a variable alone, or its negative.
  bool is_one_variable() const {
    return uses(0) && (steps_.size() == 1 || (steps_.size() == 2 && steps_[1].operation == Operation::negate));
  }
  bool operator==(const Expression& other) const { return steps_ == other.steps_; }

  struct Product;
  /// The same value as a short sum of products, if it can be written so. Each has a factor of the variables before
  /// `split` alone, and a factor of the others, which no two products share.
  std::optional<std::vector<Product>> separated(int split) const;

 private:
  friend class ExpressionParser;
  friend class ExpressionSeparator;

  enum class Operation : std::uint8_t { constant, variable, negate, add, subtract, multiply, divide, unary, binary };
  /// One step of a stack machine. `index` is that of a variable, or of a function in its table.
  struct Step {
    Operation operation;
    int index = 0;
    double value = 0;
    bool operator==(const Step&) const = default;
  };

  std::string text_;
  std::vector<Step> steps_;
};

struct Expression::Product {
  Expression early, late;
};

}  // namespace fempinn::detail
