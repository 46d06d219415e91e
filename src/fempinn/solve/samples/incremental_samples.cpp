#include <fempinn/solve/samples/incremental_samples.hpp>

#include <fempinn/solve/samples/host_fields.hpp>

namespace fempinn::detail {
namespace {

/// The state of a law keeps any error for good, so no increment ends with a larger residual than this.
constexpr double loosest_increment_residual = 1e-4;

}  // namespace

IncrementalSamples::IncrementalSamples(const ScaledCase& problem, ReferenceSolve& reference)
    : MeshSamples(problem, 1), increments_(problem, reference) {
  const Mesh& mesh = problem.mesh();
  const Index elements = mesh.element_count();
  const Shape nodal{1, mesh.node_count(), 3};
  const auto data = [&](const char* name, const Shape& shape) {
    return reference.body().engine().variable(name, Role::data, shape, DType::float64);
  };
  samples_ = {.young = data("moduli", {1, elements}),
              .forces = data("forces", nodal),
              .displacement = data("displacement", nodal)};
  fields_.internal_force = data("internal force", nodal);
  fields_.reaction = data("reaction", nodal);
  fields_.stresses.corner_stress = DerivedField(data("corner stress", {1, elements, mesh.width, 6}));
  fields_.stresses.element_stress = DerivedField(data("element stress", {1, elements, 6}));
  fields_.stresses.element_energy = DerivedField(data("element energy", {1, elements}));
  if (Continuum::has_plastic_strain(problem.source().laws))
    fields_.plastic_strain = data("plastic strain", {1, elements});
}

void IncrementalSamples::upload(Index /*slot*/, const ScaledSample& sample) {
  samples_.young.write(sample.young);
  samples_.forces.write(sample.forces);
}

bool IncrementalSamples::refine(const Goal& goal, double /*patience*/, const Observer& /*observer*/) {
  LoadHistory own;
  LoadHistory& history = problem().source().history ? *problem().source().history : own;
  try {
    outcome_ = increments_.solve(sample_at(0), number(0),
                                 std::min(std::max(goal.tolerance, goal.error), loosest_increment_residual), history);
  } catch (const Error& error) {
    if (error.failure() != Failure::computation) throw;
    set_failure(0, error.what());
    return true;
  }
  const Units& units = latest().units;
  write_fields(increments_.fields(), units, fields_);
  write_scaled(samples_.displacement, history.unknowns, units.displacement);
  write_scaled(fields_.internal_force, history.internal_force, units.force());
  std::vector<double> reaction = history.internal_force;
  for (Index dof = 0; dof < std::ssize(reaction); ++dof) {
    reaction[dof] = problem().elimination()->is_held(dof) ? reaction[dof] - increments_.applied_forces()[dof] : 0;
  }
  write_scaled(fields_.reaction, reaction, units.force());
  return true;
}

double IncrementalSamples::describe(Index /*slot*/, SolveReport& report) const {
  report.iterations = outcome_.iterations;
  report.newton = {outcome_.residual, outcome_.error_estimate, outcome_.increments,
                   static_cast<double>(outcome_.iterations), static_cast<double>(outcome_.linear_iterations)};
  return 0;
}

}  // namespace fempinn::detail
