#include <fempinn/physics/law.hpp>

#include <cmath>
#include <utility>

#include <fempinn/core/fail.hpp>
#include <fempinn/physics/law_formulas.hpp>

namespace fempinn {
namespace detail {
namespace {

std::vector<Symbol> fresh_inputs(int count) {
  std::vector<Symbol> inputs(count);
  for (int input = 0; input < count; ++input) inputs[input] = input_symbol(input);
  return inputs;
}

std::vector<Symbol> along_input(int input) {
  std::vector<Symbol> direction(input + 1);
  direction.back() = 1;
  return direction;
}

LawPoint point_of(const Law::Declaration& declaration, std::span<const Symbol> inputs) {
  using namespace law_input;
  LawPoint at{.temperature = inputs[temperature], .initial_temperature = inputs[initial_temperature]};
  for (int k = 0; k < 6; ++k) at.strain[k] = inputs[strain + k];
  for (int k = 0; k < 3; ++k) at.gradient[k] = inputs[gradient_slots[k]];
  at.invariants = {inputs[invariants], inputs[invariants + 1], inputs[invariants + 2]};
  for (int k = 0; k < 9; ++k) at.deformation[k / 3][k % 3] = inputs[deformation + k];
  const auto state = inputs.begin() + fields + std::ssize(declaration.fields);
  at.fields.assign(inputs.begin() + fields, state);
  at.state.assign(state, inputs.end());
  return at;
}

std::vector<Symbol> inputs_of(const LawPoint& at, Kinematics kinematics) {
  std::vector<Symbol> inputs(at.strain.begin(), at.strain.end());
  for (int k = 0; k < 3 && kinematics == Kinematics::scalar; ++k) inputs[gradient_slots[k]] = at.gradient[k];
  inputs.insert(inputs.end(),
                {at.temperature, at.initial_temperature, at.invariants.i1, at.invariants.i2, at.invariants.log_j});
  for (const auto& row : at.deformation) inputs.insert(inputs.end(), row.begin(), row.end());
  inputs.insert(inputs.end(), at.fields.begin(), at.fields.end());
  inputs.insert(inputs.end(), at.state.begin(), at.state.end());
  return inputs;
}

std::vector<Symbol> gradient_of(const Symbol& value, std::span<const Symbol> inputs, int first, int count) {
  const Formula formula({&value, 1});
  std::vector<Symbol> slopes(count);
  for (int k = 0; k < count; ++k) slopes[k] = formula.rates(inputs, along_input(first + k))[0];
  return slopes;
}

/// The symmetric part of the derivative of a formula's first six outputs.
std::vector<Symbol> tangent_of(const Formula& stresses, std::span<const Symbol> inputs) {
  std::array<std::vector<Symbol>, 6> columns;
  std::vector<Symbol> tangent;
  for (int i = 0; i < 6; ++i) {
    columns[i] = stresses.rates(inputs, along_input(law_input::strain + i));
    for (int j = 0; j <= i; ++j) tangent.push_back(i == j ? columns[i][i] : 0.5 * (columns[i][j] + columns[j][i]));
  }
  return tangent;
}

/// An energy of the deformation F = I + strain, as a formula of the strain.
Formula small_strain_stresses(const Formula& energy, std::vector<Symbol> inputs) {
  const std::vector<Symbol> given = inputs;
  const auto f = [&](int i, int j) -> Symbol& { return inputs[law_input::deformation + 3 * (i % 3) + j % 3]; };
  for (int i = 0; i < 3; ++i) {
    f(i, i) = 1 + given[i];
    f(i, i + 1) = f(i + 1, i) = given[3 + i] / 2;
  }
  Symbol i1, i2, j;
  for (int k = 0; k < 9; ++k) {
    const int row = k / 3, column = k % 3;
    const Symbol cofactor =
        f(row + 1, column + 1) * f(row + 2, column + 2) - f(row + 1, column + 2) * f(row + 2, column + 1);
    i1 += f(row, column) * f(row, column);
    i2 += cofactor * cofactor;
    if (row == 0) j += f(row, column) * cofactor;
  }
  std::ranges::copy(std::array{i1 - 3, i2 - 3, log(j)}, inputs.begin() + law_input::invariants);
  return Formula(gradient_of(energy(inputs)[0], given, law_input::strain, 6));
}

/// With b = I + B, the Kirchhoff stress is W_j I + 2 W_1 b + 2 W_2 (I1 b - b^2). The terms in I cancel as the strain
/// vanishes, so their sum W_j + 2 W_1 + 4 W_2 is taken as one derivative, in which they cancel exactly.
Formula finite_strain_derivatives(const Formula& energy, int input_count) {
  const std::vector<Symbol> all = fresh_inputs(input_count + law_input::fields);
  const auto inputs = std::span(all).first(input_count);
  std::vector<Symbol> values = energy(inputs);
  for (const std::array<double, 3>& seeds : {std::array{2.0, 4.0, 1.0}, {2, 0, 0}, {0, 2, 0}}) {
    std::vector<Symbol> direction(law_input::invariants);
    direction.insert(direction.end(), seeds.begin(), seeds.end());
    values.push_back(energy.rates(inputs, direction)[0]);
  }
  std::ranges::copy(gradient_of(values[0], inputs, law_input::deformation, 9), std::back_inserter(values));
  const std::vector<Symbol> rates = Formula(values).rates(inputs, std::span(all).subspan(input_count));
  std::vector<Symbol> outputs;
  for (std::size_t k = 0; k < values.size(); ++k) outputs.insert(outputs.end(), {values[k], rates[k]});
  return Formula(outputs);
}

Formula pullback_of(const Formula& response, int input_count) {
  const std::vector<Symbol> inputs = fresh_inputs(input_count + 6), stress = response(inputs);
  Symbol work = 0;
  for (int k = 0; k < 6; ++k) work += stress[k] * inputs[input_count + k];
  return Formula(gradient_of(work, inputs, law_input::strain, law_input::temperature + 1));
}

Formula response_formula(const Law::Declaration& law, const Law::Response& response) {
  const std::vector<Symbol> inputs =
      fresh_inputs(law_input::fields + static_cast<int>(law.fields.size() + law.state.size()));
  LawPoint at = point_of(law, inputs);
  std::vector<Symbol> outputs = response(at);
  const std::size_t expected = law.kinematics == Kinematics::scalar         ? 3
                               : law.kinematics == Kinematics::small_strain ? 6
                                                                            : 1;
  if (outputs.size() != 1 && outputs.size() != expected) {
    refuse("the law '{}' gives {} values, but its kinematics call for {}", law.name, outputs.size(), expected);
  }
  if (at.state.size() != law.state.size() || (outputs.size() == 1 && !law.state.empty())) {
    refuse("the law '{}' has a state, so it has to give a flux or a stress, and keep the state's size", law.name);
  }
  if (law.kinematics == Kinematics::finite_strain) return Formula(outputs);
  if (outputs.size() == 1) return Formula(gradient_of(outputs[0], inputs, law_input::strain, 6));
  if (law.kinematics == Kinematics::scalar) outputs = {-outputs[0], 0, 0, -outputs[1], 0, -outputs[2]};
  outputs.insert(outputs.end(), at.state.begin(), at.state.end());
  return Formula(outputs);
}

}  // namespace

LawFormulas::LawFormulas(Law::Declaration own, Formula formula, bool plane)
    : declaration(std::move(own)), response(std::move(formula)), is_plane_stress(plane) {
  const bool is_finite = declaration.kinematics == Kinematics::finite_strain;
  if (is_finite ? response.uses(0, law_input::invariants) : response.uses(law_input::invariants, law_input::fields)) {
    refuse("the law '{}' reads a member of its point that does not belong to its kinematics", declaration.name);
  }
  std::vector<Symbol> inputs = fresh_inputs(input_count());
  const Formula stresses = is_finite ? small_strain_stresses(response, inputs) : response;
  std::vector<Symbol> outputs = tangent_of(stresses, inputs);
  is_linear = !is_finite && declaration.state.empty() && !Formula(outputs).uses(0, law_input::fields) &&
              (declaration.kinematics != Kinematics::scalar || !uses_temperature());
  std::ranges::copy(stresses(inputs), std::back_inserter(outputs));
  derivatives = Formula(outputs);
  if (!is_finite && declaration.state.empty()) pullback = pullback_of(response, input_count());

  std::fill_n(inputs.begin(), 6, 0);
  std::fill(inputs.begin() + state_start(), inputs.end(), 0);
  std::vector<Symbol> rest = derivatives(inputs);
  rest.resize(tensor_entries + 6);
  if (is_finite) {
    // An energy may be NaN where its derivatives are not.
    for (int k = 0; k < 9; ++k) inputs[law_input::deformation + k] = k % 4 == 0 ? 1 : 0;
    std::fill_n(inputs.begin() + law_input::invariants, 3, 0);
    const Symbol energy = response(inputs)[0];
    rest.back() += where(abs(energy) < INFINITY, 0, energy);
  }
  at_rest = Formula(rest);
  if (is_finite) derivatives = finite_strain_derivatives(response, input_count());
}

std::vector<double> packed_law(const Law& law) {
  const LawFormulas& own = formulas_of(law);
  std::vector<double> packed;
  const auto add = [&](auto... numbers) { (packed.push_back(static_cast<double>(numbers)), ...); };
  const auto add_texts = [&](const std::vector<std::string>& texts) {
    add(texts.size());
    for (const std::string& text : texts) {
      add(text.size());
      for (const unsigned char letter : text) add(letter);
    }
  };
  add(static_cast<int>(law.kinematics()), own.is_plane_stress);
  for (const auto& texts : {{law.name()}, own.declaration.fields, own.declaration.state}) add_texts(texts);
  add(own.response.steps().size());
  for (const auto& [operation, operands, value] : own.response.steps()) {
    add(static_cast<int>(operation), operands[0], operands[1], operands[2], value);
  }
  for (const std::int32_t output : own.response.outputs()) add(output);
  return packed;
}

Law unpacked_law(std::span<const double> packed, const std::string& place) {
  constexpr std::size_t deepest = 2000;  // Formulas are walked by recursion.
  const auto require = [&](bool holds) {
    if (!holds) refuse("{} is not a law as fempinn writes it", place);
  };
  const auto number = [&] {
    require(!packed.empty());
    return std::exchange(packed, packed.subspan(1))[0];
  };
  const auto below = [&](std::size_t end) {
    const double value = number();
    require(value >= 0 && value < static_cast<double>(end));
    return static_cast<std::int32_t>(value);
  };
  const auto texts = [&] {
    std::vector<std::string> all(below(packed.size()));
    for (std::string& text : all) {
      text.resize(below(packed.size()));
      for (char& letter : text) letter = static_cast<char>(below(256));
    }
    return all;
  };
  Law::Declaration law{.kinematics = static_cast<Kinematics>(below(3))};
  const bool is_plane_stress = below(2) == 1;
  for (const std::string& name : texts()) law.name += name;
  law.fields = texts();
  law.state = texts();

  std::vector<Formula::Step> steps(below(packed.size()));
  std::vector<std::size_t> depths(steps.size());
  for (std::size_t k = 0; k < steps.size(); ++k) {
    Formula::Step& step = steps[k];
    step.operation = static_cast<SymbolOperation>(below(static_cast<int>(SymbolOperation::where) + 1));
    for (int operand = 0; operand < 3; ++operand) {
      const bool is_used = operand < operand_count(step.operation);
      step.operands[operand] = below(is_used ? k : 1);
      if (is_used) depths[k] = std::max(depths[k], depths[step.operands[operand]] + 1);
    }
    require(depths[k] < deepest);
    const bool is_input = step.operation == SymbolOperation::input;
    step.value = is_input ? below(law_input::fields + law.fields.size() + law.state.size()) : number();
  }
  std::vector<std::int32_t> outputs(law.kinematics == Kinematics::finite_strain ? 1 : 6 + law.state.size());
  for (std::int32_t& output : outputs) output = below(steps.size());
  require(packed.empty() && (outputs.size() > 1 || law.state.empty()));
  return {Internal(), std::make_shared<const LawFormulas>(law, Formula(steps, outputs), is_plane_stress)};
}

}  // namespace detail

Law::Law(Declaration declaration, const Response& response) {
  detail::Formula formula = detail::response_formula(declaration, response);
  formulas_ = std::make_shared<const detail::LawFormulas>(std::move(declaration), std::move(formula));
}

const Law::Declaration& Law::declaration() const { return formulas_->declaration; }

std::vector<Symbol> Law::operator()(LawPoint& at) const {
  if (at.fields.size() != declaration().fields.size() || at.state.size() != declaration().state.size()) {
    detail::refuse("the law '{}' is given {} fields and {} values of state, but has {} and {}", name(),
                   at.fields.size(), at.state.size(), declaration().fields.size(), declaration().state.size());
  }
  std::vector<Symbol> outputs = formulas_->response(detail::inputs_of(at, kinematics()));
  if (kinematics() == Kinematics::finite_strain) return outputs;
  at.state.assign(outputs.begin() + 6, outputs.end());
  if (kinematics() == Kinematics::scalar) return {-outputs[0], -outputs[3], -outputs[5]};
  outputs.resize(6);
  return outputs;
}

}  // namespace fempinn
