#include <fempinn/case/problem/expression.hpp>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numbers>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/limits.hpp>
#include <fempinn/core/spelling.hpp>

namespace fempinn::detail {
namespace {

template <class... Arguments>
struct NamedFunction {
  std::string_view name;
  double (*value)(Arguments...);
  Symbol (*formula)(std::conditional_t<true, const Symbol&, Arguments>...) = nullptr;
};

constexpr auto unary_functions = std::to_array<NamedFunction<double>>({
    {"abs", [](double x) { return std::abs(x); }, [](const Symbol& x) { return abs(x); }},
    {"sqrt", [](double x) { return std::sqrt(x); }, [](const Symbol& x) { return sqrt(x); }},
    {"exp", [](double x) { return std::exp(x); }, [](const Symbol& x) { return exp(x); }},
    {"log", [](double x) { return std::log(x); }, [](const Symbol& x) { return log(x); }},
    {"log10", [](double x) { return std::log10(x); }, [](const Symbol& x) { return log(x) / std::numbers::ln10; }},
    {"sin", [](double x) { return std::sin(x); }, [](const Symbol& x) { return sin(x); }},
    {"cos", [](double x) { return std::cos(x); }, [](const Symbol& x) { return cos(x); }},
    {"tan", [](double x) { return std::tan(x); }, [](const Symbol& x) { return sin(x) / cos(x); }},
    {"asin", [](double x) { return std::asin(x); }},
    {"acos", [](double x) { return std::acos(x); }},
    {"atan", [](double x) { return std::atan(x); }},
    {"sinh", [](double x) { return std::sinh(x); }, [](const Symbol& x) { return (exp(x) - exp(-x)) / 2; }},
    {"cosh", [](double x) { return std::cosh(x); }, [](const Symbol& x) { return (exp(x) + exp(-x)) / 2; }},
    {"tanh", [](double x) { return std::tanh(x); }, [](const Symbol& x) { return tanh(x); }},
    {"floor", [](double x) { return std::floor(x); }},
    {"ceil", [](double x) { return std::ceil(x); }},
    {"sign", [](double x) { return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x); },
     [](const Symbol& x) { return (x > 0) - (x < 0); }},
});

/// `pow` must come first, since the operator ^ calls function 0. A value that is not a number passes through `min` and
/// `max`, so that it is found.
constexpr auto binary_functions = std::to_array<NamedFunction<double, double>>({
    {"pow", [](double x, double y) { return std::pow(x, y); },
     [](const Symbol& x, const Symbol& y) { return pow(x, y); }},
    {"atan2", [](double y, double x) { return std::atan2(y, x); }},
    {"min", [](double x, double y) { return std::isnan(y) ? y : std::min(x, y); },
     [](const Symbol& x, const Symbol& y) { return min(x, y); }},
    {"max", [](double x, double y) { return std::isnan(y) ? y : std::max(x, y); },
     [](const Symbol& x, const Symbol& y) { return max(x, y); }},
    {"hypot", [](double x, double y) { return std::hypot(x, y); },
     [](const Symbol& x, const Symbol& y) { return sqrt(x * x + y * y); }},
});
/// The functions from this one on take two arguments or more.
constexpr int first_folding_function = 2;

template <class Table>
int function_index(const Table& table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Table::value_type::name);
  return found == table.end() ? -1 : static_cast<int>(found - table.begin());
}

/// Each level of nesting leaves at most a sum, a product and an argument waiting.
constexpr int most_stack_values = 3 * limits::expression_depth + 4;

}  // namespace

/// Recursive descent, which writes the steps as it goes.
class ExpressionParser {
 public:
  ExpressionParser(Expression& result, std::span<const std::string> variables, const std::string& place)
      : text_(result.text_), steps_(result.steps_), variables_(variables), place_(place) {}

  void parse() {
    if (text_.size() > limits::text_bytes) refuse("{} is longer than {} bytes", place_, limits::text_bytes);
    sum();
    if (next() != '\0' || position_ < text_.size()) mistake("an operator is expected");
  }

 private:
  using Operation = Expression::Operation;

  [[noreturn]] void mistake(const std::string& cause) const {
    constexpr std::size_t shown = 30;
    const std::size_t start = position_ - std::min(position_, shown);
    std::string marked =
        fmt::format("{} <here> {}", text_.substr(start, position_ - start), text_.substr(position_, shown));
    std::ranges::replace_if(
        marked, [](unsigned char letter) { return std::iscntrl(letter) != 0; }, ' ');
    refuse("{} must be a finite number or an expression. At character {}, in \"{}\": {}", place_, position_ + 1, marked,
           cause);
  }

  unsigned char next() {
    position_ = std::min(text_.find_first_not_of(" \t\r\n", position_), text_.size());
    return position_ < text_.size() ? text_[position_] : '\0';
  }

  bool take(std::string_view symbol) {
    next();
    if (!text_.substr(position_).starts_with(symbol)) return false;
    position_ += symbol.size();
    return true;
  }

  void close_bracket() {
    if (!take(")")) mistake("a closing bracket is expected, or an operator: + - * / ^");
  }

  void sum() {
    for (product(); next() == '+' || next() == '-';) {
      const bool adds = text_[position_++] == '+';
      product();
      steps_.push_back({adds ? Operation::add : Operation::subtract});
    }
  }

  void product() {
    for (signed_power(); next() == '*' || next() == '/';) {
      const bool multiplies = text_[position_++] == '*';
      signed_power();
      steps_.push_back({multiplies ? Operation::multiply : Operation::divide});
    }
  }

  /// A power binds more tightly than the sign before it, and groups from the right.
  void signed_power() {
    if (++depth_ > limits::expression_depth) mistake(fmt::format("it is nested more than {} deep", depth_ - 1));
    if (take("-")) {
      signed_power();
      steps_.push_back({Operation::negate});
    } else if (take("+")) {
      signed_power();
    } else {
      operand();
      if (take("^") || take("**")) {
        signed_power();
        steps_.push_back({Operation::binary, 0});
      }
    }
    --depth_;
  }

  void operand() {
    if (take("(")) {
      sum();
      close_bracket();
    } else if (std::isdigit(next()) != 0 || next() == '.') {
      double value = 0;
      const auto [end, error] = std::from_chars(text_.data() + position_, text_.data() + text_.size(), value);
      if (error != std::errc()) mistake("this number cannot be read, or is too large");
      position_ = end - text_.data();
      steps_.push_back({Operation::constant, 0, value});
    } else if (std::isalpha(next()) != 0 || next() == '_') {
      named();
    } else {
      mistake("a number, a name or an opening bracket is expected");
    }
  }

  void named() {
    const std::size_t start = position_;
    const auto is_in_name = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
    while (position_ < text_.size() && is_in_name(text_[position_])) ++position_;
    const std::string name = canonical_name(text_.substr(start, position_ - start));
    if (const auto found = std::ranges::find(variables_, name); found != variables_.end()) {
      return steps_.push_back({Operation::variable, static_cast<int>(found - variables_.begin())});
    }
    if (name == "pi") return steps_.push_back({Operation::constant, 0, std::numbers::pi});

    const int unary = function_index(unary_functions, name), binary = function_index(binary_functions, name);
    if (unary < 0 && binary < 0) {
      std::vector<std::string> known(variables_.begin(), variables_.end());
      if (next() == '(') known = Expression::reserved_names();
      std::erase(known, "");
      position_ = start;
      mistake(fmt::format("the name '{}' is unknown; {}", name.substr(0, limits::name_bytes), suggestion(name, known)));
    }
    if (!take("(")) mistake(fmt::format("'{}' is a function, and needs brackets", name));
    sum();
    if (unary >= 0) {
      steps_.push_back({Operation::unary, unary});
    } else if (next() != ',') {
      mistake(fmt::format("'{}' needs a second argument", name));
    }
    for (bool may_go_on = binary >= 0; may_go_on && take(","); may_go_on = binary >= first_folding_function) {
      sum();
      steps_.push_back({Operation::binary, binary});
    }
    close_bracket();
  }

  std::string_view text_;
  std::vector<Expression::Step>& steps_;
  std::span<const std::string> variables_;
  const std::string& place_;
  std::size_t position_ = 0;
  int depth_ = 0;
};

/// Runs an expression's steps on sums of products in the place of numbers.
class ExpressionSeparator {
 public:
  using Products = std::optional<std::vector<Expression::Product>>;

  static Products separate(const Expression& expression, int split) {
    std::vector<Value> stack;
    for (const Expression::Step& step : expression.steps_) {
      const bool is_leaf = step.operation == Operation::constant || step.operation == Operation::variable;
      if (is_leaf) {
        stack.emplace_back().whole.steps_.clear();
      } else if (step.operation == Operation::negate || step.operation == Operation::unary) {
        stack.back().products = step.operation == Operation::negate ? negated(stack.back().products) : std::nullopt;
      } else {
        const Value right = std::move(stack.back());
        stack.pop_back();
        append(stack.back().whole, right.whole);
        stack.back().products = combined(stack.back().products, right.products, step.operation);
      }
      auto& [whole, products] = stack.back();
      whole.steps_.push_back(step);
      if (!whole.uses(split)) {
        products = {{whole, 1}};
      } else if (!whole.uses(0, split)) {
        products = {{1, whole}};
      }
    }
    return stack.back().products;
  }

 private:
  using Operation = Expression::Operation;
  struct Value {
    Expression whole;
    Products products;
  };

  static void append(Expression& to, const Expression& more) {
    to.steps_.insert(to.steps_.end(), more.steps_.begin(), more.steps_.end());
    to.text_.clear();
  }

  static Expression joined(Expression left, const Expression& right, Operation operation) {
    if (operation != Operation::add && right == 1) return left;
    if (operation == Operation::multiply && left == 1) return right;
    append(left, right);
    left.steps_.push_back({operation});
    return left;
  }

  static Products negated(Products products) {
    if (!products) return products;
    for (Expression::Product& product : *products) product.early.steps_.push_back({Operation::negate});
    return products;
  }

  static Products combined(const Products& left, Products right, Operation operation) {
    if (operation == Operation::subtract) right = negated(std::move(right));
    if (!left || !right || operation == Operation::binary) return std::nullopt;
    if (operation == Operation::divide && right->size() > 1) return std::nullopt;
    std::vector<Expression::Product> all;
    const auto add = [&](const Expression::Product& product) {
      const auto same = std::ranges::find(all, product.late, &Expression::Product::late);
      if (same == all.end()) return all.push_back(product);
      same->early = joined(same->early, product.early, Operation::add);
    };
    if (operation == Operation::add || operation == Operation::subtract) {
      std::ranges::for_each(*left, add);
      std::ranges::for_each(*right, add);
    } else {
      for (const Expression::Product& a : *left) {
        for (const Expression::Product& b : *right) {
          add({joined(a.early, b.early, operation), joined(a.late, b.late, operation)});
        }
      }
    }
    const auto is_too_large = [](const Expression::Product& product) {
      return !fits_the_stack(product.early) || !fits_the_stack(product.late);
    };
    if (all.size() > most_products || std::ranges::any_of(all, is_too_large)) return std::nullopt;
    return all;
  }

  /// Multiplying out makes a factor longer than its source, and may nest it more deeply.
  static bool fits_the_stack(const Expression& expression) {
    int height = 0;
    for (const Expression::Step& step : expression.steps_) {
      if (step.operation != Operation::negate && step.operation != Operation::unary) {
        height += step.operation <= Operation::variable ? 1 : -1;
      }
      if (height > most_stack_values) return false;
    }
    return expression.steps_.size() <= limits::text_bytes;
  }

  static constexpr std::size_t most_products = 16;
};

Expression::Expression(double constant)
    : text_(fmt::format("{}", constant)), steps_{{Operation::constant, 0, constant}} {}

Expression::Expression(std::string text, std::span<const std::string> variables, const std::string& place)
    : text_(std::move(text)) {
  ExpressionParser(*this, variables, place).parse();
}

std::vector<std::string> Expression::reserved_names() {
  std::vector<std::string> names{"pi"};
  for (const auto& function : unary_functions) names.emplace_back(function.name);
  for (const auto& function : binary_functions) names.emplace_back(function.name);
  return names;
}

double Expression::operator()(std::span<const double> variables) const {
  std::array<double, most_stack_values> waiting;
  std::size_t count = 0;
  double top = 0;
  // The analyser does not know that the steps are well formed.
  // NOLINTBEGIN(clang-analyzer-core.*,clang-analyzer-security.ArrayBound)
  for (const Step& step : steps_) {
    switch (step.operation) {
      case Operation::constant:
      case Operation::variable:
        waiting[count++] = top;
        top = step.operation == Operation::constant ? step.value : variables[step.index];
        break;
      case Operation::negate:
        top = -top;
        break;
      case Operation::add:
        top = waiting[--count] + top;
        break;
      case Operation::subtract:
        top = waiting[--count] - top;
        break;
      case Operation::multiply:
        top = waiting[--count] * top;
        break;
      case Operation::divide:
        top = waiting[--count] / top;
        break;
      case Operation::unary:
        top = unary_functions[step.index].value(top);
        break;
      case Operation::binary:
        top = binary_functions[step.index].value(waiting[--count], top);
    }
  }
  // NOLINTEND(clang-analyzer-core.*,clang-analyzer-security.ArrayBound)
  return top;
}

Symbol Expression::trace(std::span<const Symbol> variables, const std::string& place) const {
  const auto call = [&](const auto& function, const auto&... arguments) -> Symbol {
    if ((arguments.number() && ...)) return function.value(*arguments.number()...);
    if (!function.formula) refuse("{}: '{}' cannot be used in a law", place, function.name);
    return function.formula(arguments...);
  };
  std::vector<Symbol> stack;
  for (const auto& [operation, index, value] : steps_) {
    if (operation <= Operation::variable) {
      stack.push_back(operation == Operation::constant ? Symbol(value) : variables[index]);
    } else if (operation == Operation::negate || operation == Operation::unary) {
      stack.back() = operation == Operation::negate ? -stack.back() : call(unary_functions[index], stack.back());
    } else {
      const Symbol b = stack.back();
      stack.pop_back();
      Symbol& a = stack.back();
      a = operation == Operation::add        ? a + b
          : operation == Operation::subtract ? a - b
          : operation == Operation::multiply ? a * b
          : operation == Operation::divide   ? a / b
                                             : call(binary_functions[index], a, b);
    }
  }
  return stack.back();
}

bool Expression::uses(int first, int end) const {
  return std::ranges::any_of(steps_, [&](const Step& step) {
    return step.operation == Operation::variable && step.index >= first && step.index < end;
  });
}

std::optional<std::vector<Expression::Product>> Expression::separated(int split) const {
  return ExpressionSeparator::separate(*this, split);
}

}  // namespace fempinn::detail
