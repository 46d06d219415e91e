#include <fempinn/case/scaled_case.hpp>

#include <algorithm>
#include <cmath>

#include <fempinn/case/prepared_case.hpp>
#include <fempinn/fem/hex8/locking.hpp>
#include <fempinn/mesh/slab.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {
namespace {

void read_or_fill(const SampleField& field, Index sample, std::size_t size, double absent,
                  std::vector<double>& values) {
  values.assign(size, absent);
  if (field) field.read(sample, values);
}

bool is_held(const Case& problem, std::size_t unknown) { return !problem.fixed.empty() && problem.fixed[unknown] != 0; }

std::vector<Face> faces_with(const SampleField& pressure) {
  std::vector<double> values(pressure.size());
  std::vector<bool> is_pressed(values.size());
  for (Index sample = 0; sample < pressure.samples(); ++sample) {
    pressure.read(sample, values);
    for (std::size_t face = 0; face < values.size(); ++face) is_pressed[face] = is_pressed[face] || values[face] != 0;
  }
  std::vector<Face> faces;
  for (Face face = 0; face < std::ssize(values); ++face) {
    if (is_pressed[face]) faces.push_back(face);
  }
  return faces;
}

}  // namespace

ScaledCase::ScaledCase(const Case& problem, double modulus)
    : source_(&problem),
      mesh_(problem.mesh),
      pressed_faces_(faces_with(problem.pressure)),
      elimination_(
          std::make_shared<const Elimination>(problem.mesh, problem.fixed, problem.unknown, problem.constraints)),
      film_(problem.film) {
  if (problem.plane != Plane::none) units_.breadth = square_up(mesh_);
  units_.length = normalize(mesh_);
  if (modulus > 0) {
    units_.modulus = modulus;
  } else if (problem.young) {
    double sum = 0;
    for (const double young : mean_young(1)) sum += std::log(young);
    units_.modulus = std::exp(sum / static_cast<double>(mesh_.element_count()));
  }
  for (double& coefficient : film_) coefficient *= units_.length / units_.modulus;
}

void ScaledCase::read(Index sample, ScaledSample& values) const {
  read_or_fill(source_->young, sample, mesh_.element_count(), units_.modulus, values.young);
  read_or_fill(source_->forces, sample, mesh_.nodes.size(), 0, values.forces);
  read_or_fill(source_->prescribed, sample, mesh_.nodes.size(), 0, values.prescribed);

  double total_force = 0;
  double largest_prescribed = 0;
  for (std::size_t k = 0; k < values.forces.size(); ++k) {
    if (is_held(*source_, k)) {
      largest_prescribed = std::max(largest_prescribed, std::abs(values.prescribed[k]));
    } else {
      values.prescribed[k] = 0;
      total_force += std::abs(values.forces[k]);
    }
  }
  for (const Elimination::Dependent& dependent : elimination_->dependents()) {
    values.prescribed[dependent.dof] = dependent.offset;
    largest_prescribed = std::max(largest_prescribed, std::abs(dependent.offset));
  }
  const double displacement = std::max(largest_prescribed, total_force / units_.force());
  values.units = units_;
  if (source_->material) {
    values.units.displacement = units_.length;
  } else if (std::isnormal(displacement)) {
    values.units.displacement = std::ldexp(1.0, std::ilogb(displacement));
  }

  const double force = values.units.force();
  for (double& value : values.young) value /= units_.modulus;
  for (double& value : values.forces) value /= force;
  for (double& value : values.prescribed) value /= values.units.displacement;

  read_or_fill(source_->pressure, sample, source_->pressure.size(), 0, values.pressure);
  for (std::size_t k = 0; k < pressed_faces_.size(); ++k) {
    values.pressure[k] = values.pressure[pressed_faces_[k]] / values.units.stress();
  }
  values.pressure.resize(pressed_faces_.size());
}

std::vector<double> ScaledCase::mean_young(Index samples) const {
  const Index count = std::clamp<Index>(source_->young.samples(), 1, std::max<Index>(samples, 1));
  std::vector<double> first;
  std::vector<double> young;
  read_or_fill(source_->young, 0, mesh_.element_count(), units_.modulus, first);
  // Relative to the first sample, so that equal samples give their own moduli exactly.
  std::vector<double> mean(first.size(), 0);
  for (Index sample = 1; sample < count; ++sample) {
    read_or_fill(source_->young, sample, first.size(), 0, young);
    for (std::size_t k = 0; k < first.size(); ++k) mean[k] += std::log(young[k] / first[k]);
  }
  for (std::size_t k = 0; k < first.size(); ++k) {
    mean[k] = first[k] / units_.modulus * std::exp(mean[k] / static_cast<double>(count));
  }
  return mean;
}

bool is_at_rest(const Case& problem) {
  if (has_thermal_strain(problem) || !problem.constraints.empty() || !problem.earlier_steps.empty()) return false;
  std::vector<double> values(problem.mesh.nodes.size());
  const auto acts = [&](const SampleField& field, bool on_supports) {
    for (Index sample = 0; sample < field.samples(); ++sample) {
      field.read(sample, values);
      for (std::size_t k = 0; k < values.size(); ++k) {
        if (values[k] != 0 && is_held(problem, k) == on_supports) return true;
      }
    }
    return false;
  };
  return !acts(problem.forces, false) && !acts(problem.prescribed, true) && faces_with(problem.pressure).empty();
}

void warn_of_locking(const Case& problem, const Observer& observer) {
  if (problem.unknown == Unknown::scalar) return;
  const auto warning = locking_warning(problem.mesh, problem.poisson, element_rule(problem).kind);
  if (warning) observer.warn(*warning);
}

ElementKind default_element(const Case& problem) {
  if (!problem.mesh.element_kinds.empty()) return ElementKind::listed;
  if (problem.unknown == Unknown::scalar) return ElementKind::full;
  return is_bonded_pad(problem.mesh, problem.poisson, problem.fixed) ? ElementKind::bbar : ElementKind::enhanced;
}

ElementRule element_rule(const Case& problem) {
  const Settings& settings = problem.settings;
  return {settings.element ? *settings.element : default_element(problem), settings.gauss_order.value_or(2)};
}

ElementRule element_rule(const Settings& settings) {
  return {settings.element.value_or(ElementKind::full), settings.gauss_order.value_or(2)};
}

}  // namespace fempinn::detail
