#include <fempinn/solve/results/buffer.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include <fempinn/case/prepared_case.hpp>
#include <fempinn/case/result_fields.hpp>
#include <fempinn/fem/recovery/discretization_error.hpp>
#include <fempinn/fem/recovery/nodal_stress.hpp>

namespace fempinn::detail {
namespace {

/// The corner stresses of so many elements are read from the device at a time, which keeps them in the cache.
constexpr Index elements_a_piece = 512;

void read_slot(const Variable& batch, Index slot, std::vector<double>& values) {
  values.resize(batch.shape().inner(0));
  batch.read(values, slot * std::ssize(values));
}

void scale_values(std::vector<double>& values, double unit) {
  for (double& value : values) value *= unit;
}

}  // namespace

/// What goes from the elements' corner stresses to the nodal stress and the estimate of the mesh's error.
struct ResultBuffer::Recovery {
  explicit Recovery(const ScaledCase& problem)
      : faces(problem.mesh()),
        nodal(problem.mesh(), faces, problem.source().poisson, problem.source().laws.of_element) {
    // The estimate knows only isotropic elasticity. To it a constrained face is a held one, whose traction is unknown.
    const Case& source = problem.source();
    if (source.unknown == Unknown::displacement && source.anisotropy.empty() && !is_incremental(source) &&
        !has_thermal_strain(source)) {
      held = source.fixed;
      for (const Constraint& constraint : source.constraints | std::views::drop(source.plane == Plane::none ? 0 : 1)) {
        for (const Equation& equation : constraint.equations) {
          for (const Equation::Term& term : equation.terms) held[term.dof] = 1;
        }
      }
      error.emplace(problem.mesh(), faces, source.poisson, held);
    }
    corners.reserve(6 * problem.mesh().elements.size());
  }

  FaceTable faces;
  NodalStress nodal;
  std::vector<std::uint8_t> held;
  std::optional<DiscretizationError> error;
  /// One piece of the corner stresses. Only where materials meet does it grow, to become the stress on each side.
  std::vector<double> corners;
  std::vector<double> forces;
};

ResultBuffer::ResultBuffer(const ScaledCase& problem) : problem_(problem) {
  const Settings& settings = problem.source().settings;
  const bool is_scalar = problem.source().unknown == Unknown::scalar;
  const auto asks_for = [&](const char* name) {
    return is_wanted(settings, name) && !(is_scalar && settings.fields.empty());
  };
  wants_nodal_stress_ = asks_for("stress") || asks_for("von_mises") || (is_scalar && is_wanted(settings, "heat_flux"));
  wants_element_stress_ = asks_for("element_stress");
  wants_energy_ = (wants_nodal_stress_ && !is_scalar) || asks_for("element_energy");
  if (!problem.source().constraints.empty()) reactions_.emplace(problem.source());
}

ResultBuffer::~ResultBuffer() = default;

std::size_t ResultBuffer::bytes(const Mesh& mesh) {
  std::size_t values = 6 * mesh.elements.size() + mesh.nodes.size();
  for (const ResultField& field : result_fields) values += field.shape(mesh.node_count(), mesh.element_count()).size();
  return sizeof(double) * values + FaceTable::bytes(mesh) + NodalStress::bytes(mesh) + DiscretizationError::bytes(mesh);
}

void ResultBuffer::compute(const StressFields& stresses) const {
  if (wants_nodal_stress_) stresses.corner_stress.compute();
  if (wants_element_stress_) stresses.element_stress.compute();
  if (wants_energy_) stresses.element_energy.compute();
}

void ResultBuffer::recover(const Solver::Samples& samples, const Variable& corner_stress, Index slot,
                           const Units& units, SampleResult& result) {
  if (!recovery_) recovery_ = std::make_unique<Recovery>(problem_);
  auto& [faces, nodal, held, error, corners, forces] = *recovery_;
  const Mesh& mesh = problem_.mesh();
  read_slot(samples.forces, slot, forces);
  nodal.set_moduli(values_.modulus);
  if (error)
    error->start({.young = values_.modulus,
                  .forces = forces,
                  .displacement = problem_.source().material ? std::span(values_.displacement) : std::span<double>()});
  values_.von_mises.resize(mesh.node_count());
  values_.stress.assign(6 * mesh.node_count(), 0);

  if (nodal.has_sides()) {
    read_slot(corner_stress, slot, corners);
    if (error) error->add(corners);
    nodal.average_sides(corners, units.stress(), values_.stress, values_.von_mises);
    result.side_stress = corners;
  } else {
    const Index elements = mesh.element_count(), row = Index{6} * mesh.width;
    for (Index first = 0; first < elements; first += elements_a_piece) {
      corners.resize(row * std::min(elements_a_piece, elements - first));
      corner_stress.read(corners, row * (slot * elements + first));
      if (error) error->add(corners);
      nodal.add(first, corners, values_.stress);
    }
    nodal.average(units.stress(), values_.stress, values_.von_mises);
  }
  if (!error) return;
  result.discretization_estimate =
      error->estimate(std::accumulate(values_.element_energy.begin(), values_.element_energy.end(), 0.0));
}

SampleResult ResultBuffer::fetch(const Solver::Samples& samples, const Solver::Fields& fields, Index slot,
                                 const Units& units, double per_error) {
  read_slot(samples.displacement, slot, values_.displacement);
  read_slot(samples.young, slot, values_.modulus);
  read_slot(fields.reaction, slot, values_.reaction);
  read_slot(fields.internal_force, slot, values_.internal_force);
  if (reactions_) {
    read_slot(samples.forces, slot, values_.reaction);
    std::ranges::transform(values_.internal_force, values_.reaction, values_.reaction.begin(), std::minus());
    (*reactions_)(values_.reaction);
  }
  if (fields.error_density) read_slot(fields.error_density, slot, values_.error_density);
  if (fields.plastic_strain) read_slot(fields.plastic_strain, slot, values_.plastic_strain);
  if (wants_element_stress_) read_slot(fields.stresses.element_stress.values(), slot, values_.element_stress);
  if (wants_energy_) read_slot(fields.stresses.element_energy.values(), slot, values_.element_energy);

  SampleResult result;
  if (wants_nodal_stress_) recover(samples, fields.stresses.corner_stress.values(), slot, units, result);

  scale_values(values_.displacement, units.displacement);
  scale_values(values_.modulus, units.modulus);
  scale_values(values_.reaction, units.force());
  scale_values(values_.internal_force, units.force());
  scale_values(values_.error_density, per_error * per_error / std::pow(units.length, 3) / units.breadth);
  scale_values(values_.element_stress, units.stress());
  scale_values(values_.element_energy, units.force() * units.displacement);
  for (const ResultField& field : result_fields) result.*field.view = values_.*field.owned;
  return result;
}

}  // namespace fempinn::detail
