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

/// The corner stresses of so many elements are taken at a time, which keeps them in the cache.
constexpr Index elements_a_piece = 512;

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
  }

  FaceTable faces;
  NodalStress nodal;
  std::vector<std::uint8_t> held;
  std::optional<DiscretizationError> error;
  std::vector<double> corners;  ///< One piece of the corner stresses.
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
  std::size_t values = 6 * elements_a_piece * mesh.width;
  for (const ResultField& field : result_fields) values += field.shape(mesh.node_count(), mesh.element_count()).size();
  return sizeof(double) * values + FaceTable::bytes(mesh) + NodalStress::bytes(mesh) + DiscretizationError::bytes(mesh);
}

void ResultBuffer::recover(std::span<const double> forces, CornerStresses corner_stresses, const Units& units,
                           SampleResult& result) {
  if (!recovery_) recovery_ = std::make_unique<Recovery>(problem_);
  auto& [faces, nodal, held, error, corners] = *recovery_;
  const Mesh& mesh = problem_.mesh();
  nodal.set_moduli(values_.modulus);
  if (error)
    error->start({.young = values_.modulus,
                  .forces = forces,
                  .displacement = problem_.source().material ? std::span(values_.displacement) : std::span<double>()});
  values_.von_mises.resize(mesh.node_count());
  values_.stress.resize(6 * mesh.node_count());
  nodal.start(values_.stress);
  for (Index first = 0; first < mesh.element_count(); first += elements_a_piece) {
    corners.resize(Index{6} * mesh.width * std::min(elements_a_piece, mesh.element_count() - first));
    corner_stresses(first, corners);
    if (error) error->add(corners);
    nodal.add(first, corners);
  }
  nodal.average(units.stress(), values_.von_mises);
  result.side_stress = nodal.side_stress();
  result.corner_sides = nodal.corner_sides();
  if (!error) return;
  result.discretization_estimate =
      error->estimate(std::accumulate(values_.element_energy.begin(), values_.element_energy.end(), 0.0));
}

SampleResult ResultBuffer::complete(std::span<const double> forces, CornerStresses corner_stresses, const Units& units,
                                    double per_error) {
  if (reactions_) {
    std::ranges::transform(values_.internal_force, forces, values_.reaction.begin(), std::minus());
    (*reactions_)(values_.reaction);
  }
  SampleResult result;
  if (wants_nodal_stress_) recover(forces, corner_stresses, units, result);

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
