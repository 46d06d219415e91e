#include <fempinn/physics/large_deformation/energy_laws.hpp>

#include <fempinn/autodiff/layout.hpp>

namespace fempinn::detail {
namespace {

Folded record_step(SymbolOperation operation, const Folded& a, const Folded& b, const Folded& c) {
  using Operation = SymbolOperation;
  if (a.is_number() && b.is_number() && c.is_number())
    return apply_to_numbers(operation, a.number(), b.number(), c.number());
  switch (operation) {
    case Operation::exp:
      return exp(a.tensor());
    case Operation::log:
      return log(a.tensor());
    case Operation::sqrt:
      return sqrt(a.tensor());
    case Operation::sin:
      return sin(a.tensor());
    case Operation::cos:
      return cos(a.tensor());
    case Operation::tanh:
      return tanh(a.tensor());
    case Operation::add:
      return a + b;
    case Operation::subtract:
      return a - b;
    case Operation::multiply:
      return a * b;
    case Operation::divide:
      return a / b;
    case Operation::pow:
      return fempinn::pow(a, b);
    case Operation::less:
      return less(a, b);
    case Operation::where:
      if (b.is_number() && c.is(b.number())) return b;
      return a.is_number() ? (a.is(0) ? c : b) : Folded(where(a.tensor(), b, c));
    default:
      return detach(a.tensor());
  }
}

std::vector<Folded> record_formula(const Formula& formula, std::span<const Folded> inputs) {
  std::vector<Folded> values, outputs;
  for (const auto& [operation, operands, value] : formula.steps()) {
    std::array<Folded, 3> x;
    for (int k = 0; k < operand_count(operation); ++k) x[k] = values[operands[k]];
    values.push_back(operation == SymbolOperation::constant ? Folded(value)
                     : operation == SymbolOperation::input  ? inputs[static_cast<std::size_t>(value)]
                                                            : record_step(operation, x[0], x[1], x[2]));
  }
  for (const std::int32_t step : formula.outputs()) outputs.push_back(values[step]);
  return outputs;
}

}  // namespace

EnergyLaws::EnergyLaws(const Body& body, const Law& material, const ElementLaws& laws, Index batch) {
  if (!laws) {
    regions_.push_back({material, {body, [](Index) { return true; }}});
    return;
  }
  // Laws that differ only in their fields share one pass over the points.
  std::vector<std::vector<double>> packed(laws.list.size());
  std::ranges::transform(laws.list, packed.begin(), packed_law);
  const auto kinds = std::make_shared<std::vector<Index>>(laws.of_element.begin(), laws.of_element.end());
  std::vector<Index> firsts(packed.size());
  for (std::size_t k = 0; k < packed.size(); ++k) firsts[k] = std::ranges::find(packed, packed[k]) - packed.begin();
  for (Index& kind : *kinds) kind = firsts[kind];
  for (Index k = 0; k < std::ssize(packed); ++k) {
    if (firsts[k] != k) continue;
    const ElementSubset elements(body, [kinds, k](Index element) { return (*kinds)[element] == k; });
    if (elements) regions_.push_back({laws.list[k], elements});
  }
  fields_ = body.engine().variable("fields of the laws", Role::data,
                                   {batch, laws.field_count() + 1, 1, 1, body.element_count()}, DType::float64);
  column_.resize(body.element_count());
  for (Index slot = 0; slot < batch; ++slot) set_fields(slot, laws);
}

bool EnergyLaws::reads_deformation() const {
  return std::ranges::any_of(regions_, [](const Region& region) {
    return formulas_of(region.law).response.uses(law_input::deformation, law_input::fields);
  });
}

void EnergyLaws::set_fields(Index slot, const ElementLaws& laws) {
  const Index count = laws.field_count(), elements = std::ssize(column_);
  for (Index k = 0; k <= count; ++k) {
    for (Index element = 0; element < elements; ++element) {
      column_[element] = k < count ? laws.fields[element * count + k] : 1 / laws.moduli[element];
    }
    fields_.write(column_, (slot * (count + 1) + k) * elements);
  }
}

EnergyLaws::Outputs EnergyLaws::operator()(std::span<const Dual> given, const Tensor& lambda, const Tensor& mu) const {
  std::vector<Folded> fields{lambda, mu};
  Folded scale = 1;
  if (fields_) {
    const Tensor all = cast(lambda.tape().read(fields_), lambda.dtype());
    fields.clear();
    for (Index k = 0; k < all.shape()[1]; ++k) fields.emplace_back(slice(all, 1, k, k + 1));
    scale = fields.back();
  }
  Outputs sums;
  for (const auto& [law, elements] : regions_) {
    const int count = formulas_of(law).input_count();
    std::vector<Folded> inputs(count + law_input::fields);
    for (std::size_t k = 0; k < given.size(); ++k) {
      inputs[law_input::invariants + k] = given[k].value;
      inputs[count + law_input::invariants + k] = given[k].rate;
    }
    std::copy_n(fields.begin(), count - law_input::fields, inputs.begin() + law_input::fields);
    std::vector<Folded> outputs = record_formula(formulas_of(law).derivatives, inputs);
    for (Folded& output : outputs) {
      output = scale * output;
      if (regions_.size() > 1 && !output.is(0)) output = elements.masked(output.tensor());
    }
    for (std::size_t k = 0; k < sums.size(); ++k) sums[k] = sums[k] + Dual(outputs[2 * k], outputs[2 * k + 1]);
  }
  return sums;
}

}  // namespace fempinn::detail
