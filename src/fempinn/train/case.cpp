#include <fempinn/train/case.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include <fempinn/core/fail.hpp>
#include <fempinn/fem/topology.hpp>

namespace fempinn {
namespace {

using detail::refuse;

constexpr std::array case_axis_names{"x", "y", "z"};
constexpr std::array case_stress_names{"xx", "yy", "zz", "xy", "yz", "xz"};

/// A field by the name of its dataset.
struct NamedField {
  const char* name;
  const SampleField& field;
  Index size;
  bool may_be_shared;  ///< Whether one sample may serve them all.
};

std::array<NamedField, 6> named_fields(const Case& problem) {
  const Index nodes = std::max<Index>(problem.mesh.node_count(), 1);
  const Index channels = std::max<Index>(problem.inputs.size() / nodes, 1);
  return {{{"/material/young", problem.young, problem.mesh.element_count(), true},
           {"/supports/displacement", problem.prescribed, 3 * nodes, true},
           {"/loads/forces", problem.forces, 3 * nodes, true},
           {"/inputs", problem.inputs, channels * nodes, false},
           {"/observations/displacement", problem.observed_displacement, 3 * nodes, false},
           {"/observations/stress", problem.observed_stress, 6 * nodes, false}}};
}

void check_case_sizes(const Case& problem) {
  const auto check_size = [](const char* name, Index size, Index expected) {
    if (size != expected) refuse("{} has {} values, but this mesh needs {}", name, size, expected);
  };
  const auto fields = named_fields(problem);
  const NamedField& longest = *std::max_element(
      fields.begin(), fields.end(), [](const auto& a, const auto& b) { return a.field.samples() < b.field.samples(); });
  for (const auto& [name, field, size, may_be_shared] : fields) {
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

/// Refuses the first value of `field` for which `fault(position, value)` gives a reason, at `place(position)`.
template <class Place, class Fault>
void check_case_values(const char* name, const SampleField& field, const Place& place, const Fault& fault) {
  std::vector<double> values(field.size());
  for (Index sample = 0; sample < field.samples(); ++sample) {
    field.read(sample, values);
    for (Index i = 0; i < field.size(); ++i) {
      const char* reason = fault(i, values[i]);
      if (!reason) continue;
      refuse("{} is {} at {}{}; {}", name, std::isnan(values[i]) ? "NaN" : fmt::format("{}", values[i]),
             field.varies() ? fmt::format("sample {}, ", sample) : "", place(i), reason);
    }
  }
}

void check_case_fields(const Case& problem) {
  const Mesh& mesh = problem.mesh;
  const Index nodes = mesh.node_count();
  const auto at_element = [&](Index i) { return fmt::format("element {}", mesh.element_name(i)); };
  const auto at_vector = [&](Index i) {
    return fmt::format("node {} ({})", mesh.node_name(i / 3), case_axis_names[i % 3]);
  };
  const auto at_stress = [&](Index i) {
    return fmt::format("node {} ({})", mesh.node_name(i / 6), case_stress_names[i % 6]);
  };
  const auto at_channel = [&](Index i) {
    return fmt::format("channel {}, node {}", i / nodes, mesh.node_name(i % nodes));
  };
  const auto finite = [](Index, double value) { return std::isfinite(value) ? nullptr : "it must be finite"; };
  const auto finite_or_absent = [](Index, double value) {
    return std::isinf(value) ? "it must be finite, or NaN where there is no observation" : nullptr;
  };

  check_case_values("/material/young", problem.young, at_element, [](Index, double young) {
    return young > 0 && std::isfinite(young) ? nullptr : "Young's modulus must be positive and finite";
  });
  if (problem.young) {
    check_case_values("/material/poisson", SampleField(problem.poisson), at_element, [](Index, double poisson) {
      return poisson > -1 && poisson < 0.5 ? nullptr : "Poisson's ratio must be above -1 and below 0.5";
    });
  }
  check_case_values("/supports/displacement", problem.prescribed, at_vector, [&](Index i, double value) {
    if (value == 0 || (!problem.fixed.empty() && problem.fixed[i]) || !std::isfinite(value)) return finite(i, value);
    return "/supports/fixed leaves that displacement free";
  });

  const std::vector<bool> used = detail::used_nodes(mesh);
  check_case_values("/loads/forces", problem.forces, at_vector, [&](Index i, double value) {
    if (value == 0 || used[i / 3] || !std::isfinite(value)) return finite(i, value);
    return "no element uses that node, so nothing could carry the force";
  });

  check_case_values("/inputs", problem.inputs, at_channel, finite);
  check_case_values("/observations/displacement", problem.observed_displacement, at_vector, finite_or_absent);
  check_case_values("/observations/stress", problem.observed_stress, at_stress, finite_or_absent);
}

}  // namespace

SampleField::SampleField(Index samples, Index size, Reader reader)
    : samples_(samples), size_(size), reader_(std::move(reader)) {}

SampleField::SampleField(std::vector<double> values, Index samples) : samples_(samples) {
  if (samples < 1 || std::ssize(values) % samples != 0) {
    refuse("{} values do not divide into {} samples", values.size(), samples);
  }
  size_ = std::ssize(values) / samples;
  reader_ = [all = std::make_shared<const std::vector<double>>(std::move(values)), size = size_](
                Index sample, std::span<double> out) { std::copy_n(all->begin() + sample * size, size, out.begin()); };
}

Index Case::samples() const {
  Index most = 1;
  for (const NamedField& named : named_fields(*this)) most = std::max(most, named.field.samples());
  return most;
}

void validate(const Case& problem) {
  validate(problem.mesh, problem.name, std::max(problem.settings.gauss_order.value_or(2), 2));
  try {
    check_case_sizes(problem);
    check_case_fields(problem);
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with(problem.name + ":")) throw;  // A failed read names the file itself.
    detail::fail(error.failure(), "{}: {}", problem.name, error.what());
  }
}

}  // namespace fempinn
