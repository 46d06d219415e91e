#include <fempinn/physics/formula.hpp>

#include <algorithm>
#include <bit>
#include <map>
#include <unordered_map>

#include <cmath>
#include <fempinn/linalg/lanes.hpp>

namespace fempinn::detail {
namespace {

class StepWriter {
 public:
  std::int32_t step_of(const Symbol& symbol) {
    const SymbolNode* node = symbol.node();
    if (!node) return add({SymbolOperation::constant, {}, *symbol.number()});
    if (const auto found = visited_.find(node); found != visited_.end()) return found->second;
    Formula::Step step{node->operation, {}, static_cast<double>(node->input)};
    for (int k = 0; k < operand_count(step.operation); ++k) step.operands[k] = step_of(node->operands[k]);
    const bool commutes = step.operation == SymbolOperation::add || step.operation == SymbolOperation::multiply;
    if (commutes && step.operands[0] > step.operands[1]) std::swap(step.operands[0], step.operands[1]);
    return visited_[node] = add(step);
  }

  std::vector<Formula::Step> steps;

 private:
  std::int32_t add(const Formula::Step& step) {
    const auto [place, is_new] =
        known_.try_emplace({step.operation, step.operands, std::bit_cast<std::uint64_t>(step.value)}, steps.size());
    if (is_new) steps.push_back(step);
    return place->second;
  }

  std::unordered_map<const SymbolNode*, std::int32_t> visited_;
  std::map<std::tuple<SymbolOperation, std::array<std::int32_t, 3>, std::uint64_t>, std::int32_t> known_;
};

/// The rate of a step whose `value` comes from the operands x, which have the rates dx.
Symbol rate_of(SymbolOperation operation, const Symbol& value, const std::array<Symbol, 3>& x,
               const std::array<Symbol, 3>& dx) {
  using Operation = SymbolOperation;
  switch (operation) {
    case Operation::exp:
      return value * dx[0];
    case Operation::log:
      return 1 / x[0] * dx[0];
    case Operation::sqrt:
      return 0.5 / value * dx[0];
    case Operation::sin:
      return cos(x[0]) * dx[0];
    case Operation::cos:
      return -sin(x[0]) * dx[0];
    case Operation::tanh:
      return (1 - value * value) * dx[0];
    case Operation::add:
      return dx[0] + dx[1];
    case Operation::subtract:
      return dx[0] - dx[1];
    case Operation::multiply:
      return dx[0] * x[1] + x[0] * dx[1];
    case Operation::divide:
      return 1 / x[1] * (dx[0] - value * dx[1]);
    case Operation::pow:
      return x[1] * pow(x[0], x[1] - 1) * dx[0] + value * log(x[0]) * dx[1];
    case Operation::where:
      return where(x[0], dx[1], dx[2]);
    default:
      return 0;
  }
}

std::array<Symbol, 3> operands_of(const Formula::Step& step, std::span<const Symbol> values) {
  std::array<Symbol, 3> operands;
  for (int k = 0; k < operand_count(step.operation); ++k) operands[k] = values[step.operands[k]];
  return operands;
}

std::vector<Symbol> picked(std::span<const Symbol> values, std::span<const std::int32_t> places) {
  std::vector<Symbol> chosen(places.size());
  std::ranges::transform(places, chosen.begin(), [&](std::int32_t place) { return values[place]; });
  return chosen;
}

FEMPINN_FMA_CLONES void run_steps(std::span<const Formula::Step> steps, const PointValues* inputs,
                                  PointValues* values) {
  using Operation = SymbolOperation;
  PointValues* result = values;
  for (const Formula::Step& step : steps) {
    const double *a = values[step.operands[0]].data(), *b = values[step.operands[1]].data();
    const double* c = values[step.operands[2]].data();
    double* out = (result++)->data();
#define FEMPINN_EACH_HALF(formula)                                                                      \
  for (int k = 0; k < 8; k += 4) {                                                                      \
    [[maybe_unused]] const auto x = load_lanes<FourDoubles>(a + k), y = load_lanes<FourDoubles>(b + k); \
    store_lanes<FourDoubles>(formula, out + k);                                                         \
  }                                                                                                     \
  break
    switch (step.operation) {
      case Operation::constant:
        FEMPINN_EACH_HALF(FourDoubles{} + step.value);
      case Operation::input:
        FEMPINN_EACH_HALF(load_lanes<FourDoubles>(inputs[static_cast<int>(step.value)].data() + k));
      case Operation::add:
        FEMPINN_EACH_HALF(x + y);
      case Operation::subtract:
        FEMPINN_EACH_HALF(x - y);
      case Operation::multiply:
        FEMPINN_EACH_HALF(x * y);
      case Operation::divide:
        FEMPINN_EACH_HALF(x / y);
      case Operation::sqrt:
        for (int k = 0; k < 8; ++k) out[k] = std::sqrt(a[k]);
        break;
      case Operation::less:
        FEMPINN_EACH_HALF(x < y ? FourDoubles{} + 1 : FourDoubles{});
      case Operation::where:
        FEMPINN_EACH_HALF(x != 0 ? y : load_lanes<FourDoubles>(c + k));
      default:
        for (int k = 0; k < 8; ++k) out[k] = apply_to_numbers(step.operation, a[k], b[k], 0);
    }
#undef FEMPINN_EACH_HALF
  }
}

}  // namespace

Formula::Formula(std::span<const Symbol> outputs) {
  StepWriter writer;
  for (const Symbol& output : outputs) outputs_.push_back(writer.step_of(output));
  steps_ = std::move(writer.steps);
}

bool Formula::uses(int first, int end) const {
  return std::ranges::any_of(steps_, [&](const Step& step) {
    return step.operation == SymbolOperation::input && step.value >= first && step.value < end;
  });
}

std::vector<Symbol> Formula::step_values(std::span<const Symbol> inputs) const {
  std::vector<Symbol> values;
  values.reserve(steps_.size());
  for (const Step& step : steps_) {
    const auto [a, b, c] = operands_of(step, values);
    values.push_back(step.operation == SymbolOperation::constant ? step.value
                     : step.operation == SymbolOperation::input  ? inputs[static_cast<std::size_t>(step.value)]
                                                                 : apply(step.operation, a, b, c));
  }
  return values;
}

std::vector<Symbol> Formula::operator()(std::span<const Symbol> inputs) const {
  return picked(step_values(inputs), outputs_);
}

std::vector<Symbol> Formula::rates(std::span<const Symbol> inputs, std::span<const Symbol> direction) const {
  const std::vector<Symbol> values = step_values(inputs);
  std::vector<Symbol> rates;
  rates.reserve(steps_.size());
  for (const Step& step : steps_) {
    const std::array<Symbol, 3> moves = operands_of(step, rates);
    if (step.operation == SymbolOperation::input && step.value < static_cast<double>(direction.size())) {
      rates.push_back(direction[static_cast<std::size_t>(step.value)]);
    } else if (std::ranges::all_of(moves, [](const Symbol& move) { return move.number() == 0; })) {
      rates.emplace_back(0);
    } else {
      rates.push_back(rate_of(step.operation, values[rates.size()], operands_of(step, values), moves));
    }
  }
  return picked(rates, outputs_);
}

void Formula::evaluate(std::span<const PointValues> inputs, std::vector<PointValues>& values) const {
  if (values.size() < steps_.size()) values.resize(steps_.size());
  run_steps(steps_, inputs.data(), values.data());
}

}  // namespace fempinn::detail
