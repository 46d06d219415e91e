#include <fempinn/train/case.hpp>

#include <algorithm>
#include <array>
#include <memory>

#include <fempinn/core/fail.hpp>
#include <fempinn/train/value_check.hpp>

namespace fempinn {
namespace {

using detail::Quantity;
using detail::refuse;

/// A field by the name of its dataset.
struct NamedField {
  const char* name;
  Quantity quantity;
  const SampleField& field;
  Index size;
  bool may_be_shared;  ///< Whether one sample may serve them all.
};

std::array<NamedField, 6> named_fields(const Case& problem) {
  const Index nodes = std::max<Index>(problem.mesh.node_count(), 1);
  const Index channels = std::max<Index>(problem.inputs.size() / nodes, 1);
  return {
      {{"/material/young", Quantity::young, problem.young, problem.mesh.element_count(), true},
       {"/supports/displacement", Quantity::prescribed, problem.prescribed, 3 * nodes, true},
       {"/loads/forces", Quantity::force, problem.forces, 3 * nodes, true},
       {"/inputs", Quantity::input, problem.inputs, channels * nodes, false},
       {"/observations/displacement", Quantity::observed_displacement, problem.observed_displacement, 3 * nodes, false},
       {"/observations/stress", Quantity::observed_stress, problem.observed_stress, 6 * nodes, false}}};
}

void check_case_sizes(const Case& problem) {
  const auto check_size = [](const char* name, Index size, Index expected) {
    if (size != expected) refuse("{} has {} values, but this mesh needs {}", name, size, expected);
  };
  const auto fields = named_fields(problem);
  const NamedField& longest = *std::max_element(
      fields.begin(), fields.end(), [](const auto& a, const auto& b) { return a.field.samples() < b.field.samples(); });
  for (const auto& [name, quantity, field, size, may_be_shared] : fields) {
    if (!field) continue;
    check_size(name, field.size(), size);
    if (field.samples() != longest.field.samples() && (field.varies() || !may_be_shared)) {
      refuse("the numbers of samples differ: {} has {}, but {} has {}", name, field.samples(), longest.name,
             longest.field.samples());
    }
  }
  if (problem.young && problem.poisson.empty()) refuse("/material/poisson is missing");
  if (!problem.young && !problem.poisson.empty()) refuse("/material/young is missing");
  if (problem.young) check_size("/material/poisson", std::ssize(problem.poisson), problem.mesh.element_count());
  if (!problem.fixed.empty()) check_size("/supports/fixed", std::ssize(problem.fixed), 3 * problem.mesh.node_count());
}

void check_case_values(const Case& problem) {
  const detail::ValueCheck check(problem);
  check("/material/poisson", Quantity::poisson, problem.poisson);
  std::vector<double> values;
  for (const NamedField& named : named_fields(problem)) {
    const SampleField& field = named.field;
    values.resize(field.size());
    for (Index sample = 0; sample < field.samples(); ++sample) {
      field.read(sample, values);
      check(named.name, named.quantity, values, field.varies() ? std::optional(sample) : std::nullopt);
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

SampleField SampleField::view(std::span<const double> values, Index samples) { return field_of_array(values, samples); }

SampleField SampleField::view(std::span<const float> values, Index samples) { return field_of_array(values, samples); }

Index Case::samples() const {
  Index most = 1;
  for (const NamedField& named : named_fields(*this)) most = std::max(most, named.field.samples());
  return most;
}

void validate(const Case& problem) {
  validate(problem.mesh, problem.name, std::max(problem.settings.gauss_order.value_or(2), 2));
  try {
    check_case_sizes(problem);
    check_case_values(problem);
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with(problem.name + ":")) throw;  // A failed read names the file itself.
    detail::fail(error.failure(), "{}: {}", problem.name, error.what());
  }
}

}  // namespace fempinn
