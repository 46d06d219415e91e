// What arithmetic on symbols has written down, as a list of steps.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include <fempinn/physics/symbol.hpp>

namespace fempinn::detail {

/// Files hold these by their numbers, so a new one goes at the end.
enum class SymbolOperation : std::int32_t {
  constant,
  input,
  detach,
  exp,
  log,
  sqrt,
  sin,
  cos,
  tanh,
  add,
  subtract,
  multiply,
  divide,
  pow,
  less,
  where
};

constexpr int operand_count(SymbolOperation operation) {
  using enum SymbolOperation;
  return operation <= input ? 0 : operation < add ? 1 : operation < where ? 2 : 3;
}

struct SymbolNode {
  SymbolOperation operation;
  std::array<Symbol, 3> operands;
  int input = 0;
};

Symbol input_symbol(int input);
/// It works out at once whatever is known without the inputs, such as a product with 0.
Symbol apply(SymbolOperation operation, const Symbol& a, const Symbol& b = {}, const Symbol& c = {});
double apply_to_numbers(SymbolOperation operation, double a, double b, double c);

/// One number at each of the points that a formula evaluates together.
using PointValues = std::array<double, 8>;

/// Some outputs as functions of numbered inputs. Equal steps are done once.
class Formula {
 public:
  /// The operands are earlier steps. `value` is that of a constant, or the number of an input.
  struct Step {
    SymbolOperation operation;
    std::array<std::int32_t, 3> operands{};
    double value = 0;
  };

  Formula() = default;
  explicit Formula(std::span<const Symbol> outputs);
  Formula(std::vector<Step> steps, std::vector<std::int32_t> outputs)
      : steps_(std::move(steps)), outputs_(std::move(outputs)) {}

  const std::vector<Step>& steps() const { return steps_; }
  /// The step that gives each output.
  const std::vector<std::int32_t>& outputs() const { return outputs_; }
  /// Whether it reads any input from `first` to the one before `end`.
  bool uses(int first, int end) const;

  std::vector<Symbol> operator()(std::span<const Symbol> inputs) const;
  /// The outputs' derivatives along a direction, which gives a rate for each of the first inputs.
  std::vector<Symbol> rates(std::span<const Symbol> inputs, std::span<const Symbol> direction) const;

  /// Leaves the value of each step in `values`, which allocates only to grow.
  void evaluate(std::span<const PointValues> inputs, std::vector<PointValues>& values) const;

 private:
  std::vector<Symbol> step_values(std::span<const Symbol> inputs) const;

  std::vector<Step> steps_;
  std::vector<std::int32_t> outputs_;
};

}  // namespace fempinn::detail
