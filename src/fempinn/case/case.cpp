#include <fempinn/case/case.hpp>

#include <algorithm>
#include <memory>

#include <fempinn/case/case_fields.hpp>
#include <fempinn/case/prepared_case.hpp>
#include <fempinn/case/setting_ranges.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/float_environment.hpp>
#include <fempinn/core/limits.hpp>
#include <fempinn/fem/constraints/elimination.hpp>
#include <fempinn/mesh/faces.hpp>
#include <fempinn/mesh/quadratic_mesh.hpp>
#include <fempinn/mesh/slab.hpp>

namespace fempinn {
namespace {

using detail::case_fields;
using detail::CaseField;
using detail::Quantity;
using detail::refuse;

/// The number of values that one sample of a quantity has on the case's mesh.
Index expected_size(const Case& problem, Quantity quantity) {
  const Index nodes = std::max<Index>(problem.mesh.node_count(), 1);
  if (quantity == Quantity::young) return problem.mesh.element_count();
  if (quantity == Quantity::pressure) return detail::element_sides * problem.mesh.element_count();
  if (quantity == Quantity::quadratic_force) return 3 * detail::quadratic_mesh(problem.mesh).node_count();
  if (quantity == Quantity::temperature) return nodes;
  if (quantity == Quantity::input) return std::max<Index>(problem.inputs.size() / nodes, 1) * nodes;
  return (quantity == Quantity::observed_stress ? 6 : 3) * nodes;
}

const CaseField& longest_field(const Case& problem) {
  return *std::max_element(case_fields.begin(), case_fields.end(), [&](const CaseField& a, const CaseField& b) {
    return (problem.*a.member).samples() < (problem.*b.member).samples();
  });
}

void check_case_sizes(const Case& problem) {
  const auto check_size = [](const char* name, Index size, Index expected) {
    if (size != expected) refuse("{} has {} values, but this mesh needs {}", name, size, expected);
  };
  for (const auto& [dataset, member, quantity, may_be_shared] : case_fields) {
    const SampleField& field = problem.*member;
    if (!field) continue;
    check_size(dataset, field.size(), expected_size(problem, quantity));
    if (field.samples() != problem.samples() && (field.varies() || !may_be_shared)) {
      refuse("the numbers of samples differ: {} has {}, but {} has {}", dataset, field.samples(),
             longest_field(problem).dataset, problem.samples());
    }
  }
  if (problem.young && problem.poisson.empty()) refuse("/material/poisson is missing");
  if (!problem.young && !problem.poisson.empty()) refuse("/material/young is missing");
  if ((problem.temperature || problem.heat) && !detail::has_thermal_strain(problem)) {
    refuse("there is a temperature, but no law reads it: give a material its expansion");
  }
  if (problem.pressure && !problem.material) {
    refuse("/loads/pressure follows its faces, which needs a hyperelastic material; a linear case takes /loads/forces");
  }
  if (problem.young) check_size("/material/poisson", std::ssize(problem.poisson), problem.mesh.element_count());
  if (!problem.fixed.empty()) check_size("/supports/fixed", std::ssize(problem.fixed), 3 * problem.mesh.node_count());
}

void check_case_values(const Case& problem) {
  if (problem.plane != Plane::none) detail::validate_slab(problem.mesh);
  detail::check_equations(problem.mesh, problem.constraints);
  if (problem.increments < 1 || problem.increments > detail::limits::increments) {
    refuse("a step cannot have {} increments: the limit is {}", problem.increments, detail::limits::increments);
  }
  const auto check_nested = [&](const std::shared_ptr<const Case>& other, Unknown unknown) {
    if (!other || other->unknown != unknown || other->mesh.elements != problem.mesh.elements ||
        other->mesh.nodes != problem.mesh.nodes || (other->samples() > 1 && other->samples() != problem.samples()) ||
        other->heat || !other->earlier_steps.empty()) {
      refuse("an earlier step or the heat has another mesh, unknown or number of samples, or has steps of its own");
    }
    validate(*other);
  };
  if (problem.heat) check_nested(problem.heat, Unknown::scalar);
  if (problem.heat && problem.heat->samples() > 1) refuse("the heat that is solved first must have one sample");
  for (const auto& step : problem.earlier_steps) check_nested(step, problem.unknown);
  const detail::ValueCheck check(problem);
  check("/material/poisson", Quantity::poisson, problem.poisson);
  std::vector<double> values;
  for (const CaseField& named : case_fields) {
    const SampleField& field = problem.*named.member;
    values.resize(field.size());
    for (Index sample = 0; sample < field.samples(); ++sample) {
      field.read(sample, values);
      check(named.dataset, named.quantity, values,
            field.varies() ? std::optional(problem.numbers[sample]) : std::nullopt);
    }
  }
}

/// `owner` is whatever keeps the values alive, if the caller does not.
template <class Real>
SampleField field_of_array(std::span<const Real> values, Index samples, std::shared_ptr<const void> owner = {}) {
  if (samples < 1 || std::ssize(values) % samples != 0) {
    refuse("{} values do not divide into {} samples", values.size(), samples);
  }
  const Index size = std::ssize(values) / samples;
  return {samples, size, [values, size, owner = std::move(owner)](Index sample, std::span<double> out) {
            std::copy_n(values.begin() + sample * size, size, out.begin());
          }};
}

void validate_prepared(const Case& problem) {
  detail::check_ranges(problem.settings);
  validate(problem.mesh, problem.name, std::max(problem.settings.gauss_order.value_or(2), 2));
  try {
    check_case_sizes(problem);
    check_case_values(problem);
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with(problem.name + ":")) throw;  // A failed read names the file itself.
    detail::fail(error.failure(), "{}: {}", problem.name, error.what());
  }
}

}  // namespace

SampleField::SampleField(Index samples, Index size, Reader reader)
    : samples_(samples), size_(size), reader_(std::move(reader)) {
  if (samples < 0 || size < 0) refuse("a field cannot have {} samples of {} values", samples, size);
  if (samples > 0 && !reader_) refuse("a field of {} samples needs a reader", samples);
}

SampleField::SampleField(std::vector<double> values, Index samples) {
  const auto owned = std::make_shared<const std::vector<double>>(std::move(values));
  *this = field_of_array(std::span(*owned), samples, owned);
}

void SampleField::read(Index sample, std::span<double> values) const {
  if (!*this || std::ssize(values) != size_ || sample < 0 || (varies() && sample >= samples_)) {
    refuse("a field of {} samples of {} values cannot give sample {} as {} values", samples_, size_, sample,
           values.size());
  }
  reader_(varies() ? sample : 0, values);
}

SampleField SampleField::view(std::span<const double> values, Index samples) { return field_of_array(values, samples); }

SampleField SampleField::view(std::span<const float> values, Index samples) { return field_of_array(values, samples); }

Index Case::samples() const { return std::max<Index>((this->*longest_field(*this).member).samples(), 1); }

void validate(const Case& problem) {
  const detail::DefaultFloatEnvironment environment;
  if (!detail::is_prepared(problem) || !problem.film.empty() || !problem.initial_temperature.empty()) {
    Case prepared = problem;
    detail::prepare(prepared);
    return validate_prepared(prepared);
  }
  validate_prepared(problem);
}

}  // namespace fempinn
