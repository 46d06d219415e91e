#include <fempinn/solve/samples/mesh_samples.hpp>

#include <fempinn/case/prepared_case.hpp>
#include <fempinn/solve/samples/incremental_samples.hpp>
#include <fempinn/solve/samples/linear_samples.hpp>
#include <fempinn/solve/samples/newton_samples.hpp>
#include <fempinn/solve/samples/thermal_samples.hpp>

namespace fempinn::detail {

void MeshSamples::vacate_stresses() const {
  const StressFields& stresses = fields().stresses;
  for (const DerivedField* field : {&stresses.corner_stress, &stresses.element_stress}) field->values().vacate();
}

void MeshSamples::recover() {
  recover_forces();
  const StressFields& stresses = fields().stresses;
  if (buffer().wants_nodal_stress()) stresses.corner_stress.compute();
  if (buffer().wants_element_stress()) stresses.element_stress.compute();
  if (buffer().wants_energy()) stresses.element_energy.compute();
}

void MeshSamples::fetch(Index slot, ScaledSample& sample) {
  const auto read = [slot](const Variable& batch, std::vector<double>& values) {
    if (!batch) return;
    values.resize(batch.shape().inner(0));
    batch.read(values, slot * std::ssize(values));
  };
  OwnedSample& values = buffer().values();
  const LinearSolver::Fields& own = fields();
  read(applied_forces(), sample.forces);
  read(samples().displacement, values.displacement);
  read(samples().young, values.modulus);
  read(own.reaction, values.reaction);
  read(own.internal_force, values.internal_force);
  read(own.error_density, values.error_density);
  read(own.plastic_strain, values.plastic_strain);
  if (buffer().wants_element_stress()) read(own.stresses.element_stress.values(), values.element_stress);
  if (buffer().wants_energy()) read(own.stresses.element_energy.values(), values.element_energy);
}

void MeshSamples::corner_stresses(Index slot, Index first, std::span<double> corners) {
  const Mesh& mesh = problem().mesh();
  fields().stresses.corner_stress.values().read(corners, 6 * (slot * mesh.element_count() + first) * mesh.width);
}

std::unique_ptr<MeshSamples> make_sample_solver(const ScaledCase& problem, ReferenceSolve& reference, Index batch) {
  if (problem.source().material) return std::make_unique<NewtonSamples>(problem, reference);
  if (is_incremental(problem.source())) return std::make_unique<IncrementalSamples>(problem, reference);
  if (has_thermal_strain(problem.source())) return std::make_unique<ThermalSamples>(problem, reference);
  return std::make_unique<LinearSamples>(problem, reference, batch);
}

}  // namespace fempinn::detail
