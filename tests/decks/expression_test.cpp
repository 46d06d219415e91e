#include <cmath>

#include <fempinn/case/problem/expression.hpp>
#include <fempinn/core/random.hpp>

#include "sources.hpp"

namespace fempinn::test {
namespace {

using detail::Expression;

Expression parsed(const std::string& text) {
  static const std::vector<std::string> names{"x", "y", "a", "b"};
  return {text, names, "here"};
}

TEST_CASE("an expression follows the usual rules of precedence") {
  const std::array<double, 4> at{2, 3, 5, 7};
  for (const auto& [text, value] :
       std::initializer_list<std::pair<const char*, double>>{{"1 + 2 * 3", 7},
                                                             {"-x^2", -4},
                                                             {"2^3^2", 512},
                                                             {"2 ** -1", 0.5},
                                                             {"a - b - x", -4},
                                                             {"12 / x / y", 2},
                                                             {"MIN(a, X, 9) + max(y, b)", 9},
                                                             {"hypot(y, 4) * cos(pi) - -.5e1", 0},
                                                             {"sign(-b) * floor(2.5) + pow(x, y)", 6}}) {
    CAPTURE(text);
    CHECK(parsed(text)(at) == value);
  }
  CHECK(std::isnan(parsed("max(1, sqrt(-x))")(at)));
}

TEST_CASE("a mistake in an expression is shown at its place") {
  for (const auto& [text, message] : std::initializer_list<std::pair<std::string, const char*>>{
           {"2 x", "character 3, in \"2  <here> x\": an operator is expected"},
           {"(a + b", "a closing bracket is expected"},
           {"a *", "a number, a name or an opening bracket is expected"},
           {"sqr(a)", "did you mean 'sqrt'?"},
           {"1 + c", "character 5"},
           {"min(a)", "needs a second argument"},
           {"pow(a, b, x)", "a closing bracket is expected"},
           {"1e999", "too large"},
           {std::string(100, '(') + "1" + std::string(100, ')'), "nested more than 64 deep"},
           {std::string(100, '-') + "1", "nested more than 64 deep"}}) {
    CHECK_THROWS_WITH(parsed(text), mentions(message));
  }
}

TEST_CASE("the deepest expression that is allowed fits the stack") {
  std::string text = "1";
  for (int depth = 1; depth < 64; ++depth) text.insert(0, "0 + 1 * min(2, ") += ")";
  CHECK(parsed(text)({}) == 1);
}

TEST_CASE("a separated expression has the value of the whole") {
  Random random(5);
  for (const auto& [text, count] : std::initializer_list<std::pair<const char*, std::size_t>>{
           {"3", 1}, {"exp(a * b)", 1}, {"a * (1 - x / 10) - a * y", 1}, {"(a + x) * (b - y) / (2 * a * exp(x))", 4}}) {
    const Expression whole = parsed(text);
    const auto products = whole.separated(2).value();
    CHECK(products.size() == count);
    const std::array at{random.uniform(), random.uniform(), random.uniform(1, 2), random.uniform()};
    double sum = 0;
    for (const auto& [early, late] : products) {
      CHECK_FALSE((early.uses(2) || late.uses(0, 2)));
      sum += early(at) * late(at);
    }
    CHECK(std::abs(sum - whole(at)) < 1e-14);
  }
  for (const char* text : {"exp(-(x - a)^2)", "1 / (a + x)", "max(a, y)"}) CHECK_FALSE(parsed(text).separated(2));
}

}  // namespace
}  // namespace fempinn::test
