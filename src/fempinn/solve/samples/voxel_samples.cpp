#include <fempinn/solve/samples/voxel_samples.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/case/prepared_case.hpp>
#include <fempinn/core/process_memory.hpp>
#include <fempinn/fem/isotropic.hpp>
#include <fempinn/fem/voxel/stress.hpp>
#include <fempinn/solve/bound/voxel_bound.hpp>
#include <fempinn/voxel/solver.hpp>
#include <fempinn/voxel/voxel_body.hpp>

namespace fempinn::detail {

/// All that only the solve needs.
struct VoxelSamples::Grid {
  Grid(const ScaledCase& problem, std::unique_ptr<Engine> own, const Body& solid, const VoxelMesh& voxels,
       double contrast)
      : engine(std::move(own)),
        dtype(contrast <= largest_float32_contrast ? DType::float32 : DType::float64),
        body(solid, *problem.elimination(), voxels, dtype),
        solver(body.cycle(), DType::float64),
        bound(solid, *problem.elimination(), body, contrast, problem.source().settings.threads),
        unknown(solver.add_unknown(
            [&](const Tensor& u) { return solver.stiffness(u.tape()).residual(u.tape().read(solver.residual()), u); })),
        energies(engine->variable("energies", Role::solver, {2}, DType::float64)),
        last_energies(engine->variable("energies of the last step", Role::solver, solver.mu().shape(), dtype)) {
    // The energy that u would have with random signs is less than that of the smoother's diagonal.
    measure = engine->record("energy", [&](Tape& tape) {
      const Tensor u = tape.read(unknown.field), weights = body.cycle().weights(tape);
      const Tensor noise = sum(where(weights, square(cast(u, dtype)) / weights, 0));
      tape.assign(energies, concatenate({reshape(sum(u * solver.stiffness(tape)(u)), {1}),
                                         reshape(cast(noise, DType::float64), {1})},
                                        0));
    });
    recover = engine->record("internal force", [&](Tape& tape) {
      tape.assign(solver.residual(), solver.stiffness(tape)(tape.read(unknown.field)));
      const VoxelStiffness stiffness = body.cycle().stiffness(tape);
      const Tensor direction = tape.read(solver.direction());
      tape.assign(last_energies, maximum(stiffness.mu * stiffness.work(direction, direction), 0));
    });
  }

  std::unique_ptr<Engine> engine;
  DType dtype;  ///< That of the cycle.
  VoxelBody body;
  VoxelSolver solver;
  VoxelBound bound;
  VoxelSolver::Unknown unknown;  ///< Its solve starts from forces that have been written in the place of the residual.
  Variable energies, last_energies;
  Program measure{}, recover{};
  std::vector<double> young;  ///< Those that the cycle and the paths are for.
};

std::unique_ptr<VoxelSamples> VoxelSamples::make(const ScaledCase& problem, const std::shared_ptr<Backend>& backend,
                                                 double contrast, bool vary) {
  const Case& source = problem.source();
  if (source.material || is_incremental(source) || has_thermal_strain(source) || source.known_displacement) return {};
  auto engine = std::make_unique<Engine>(backend, EngineOptions{source.settings.workspace.value_or(unlimited)});
  const Body body(Internal(), *engine, problem.mesh(), element_rule(source), problem.law());
  std::optional<VoxelMesh> voxels = suitable_voxels(body.mesh(), body.law(), body.rule(), *problem.elimination());
  if (!voxels || voxels->distortion > 0) return {};
  std::unique_ptr<VoxelSamples> samples(
      new VoxelSamples(problem, std::move(engine), body, std::move(*voxels), contrast));
  samples->moduli_vary_ = vary;
  return samples;
}

VoxelSamples::VoxelSamples(const ScaledCase& problem, std::unique_ptr<Engine> engine, const Body& body,
                           VoxelMesh voxels, double contrast)
    : SampleSolver(problem, 1),
      voxels_(std::move(voxels)),
      kind_(body.kind(0)),
      scales_(voxels_.layout.shape()),
      grid_(std::make_unique<Grid>(problem, std::move(engine), body, voxels_, contrast)) {}

VoxelSamples::~VoxelSamples() = default;

MemoryPlan VoxelSamples::plan() {
  MemoryPlan plan = grid_->engine->fit();
  plan.setup_bytes += host_bytes(problem().source()) + sizeof(double) * problem().mesh().element_count();
  return plan;
}

void VoxelSamples::upload(Index /*slot*/, const ScaledSample& sample) {
  if (sample.young == grid_->young) return;
  grid_->bound.route(sample.young, !moduli_vary_);
  if (grid_->young.empty()) {
    release_free_heap();
    grid_->engine->bind();
  }
  grid_->young = sample.young;
  grid_->body.set_moduli(sample.young, grid_->solver.mu(), grid_->solver.ratio());
}

void VoxelSamples::start_from(std::vector<double>& displacement) {
  const std::span free = problem().elimination()->free();
  measures_.largest_force = measures_.largest_prescribed = 0;
  for (std::size_t dof = 0; dof < free.size(); ++dof) {
    double& largest = free[dof] != 0 ? measures_.largest_force : measures_.largest_prescribed;
    if (free[dof] == 0) displacement[dof] = latest().prescribed[dof];
    largest = std::max(largest, std::abs(free[dof] != 0 ? latest().forces[dof] : displacement[dof]));
  }
  grid_->body.write_nodes(displacement, grid_->unknown.field);
  accuracy_ = {INFINITY};
}

void VoxelSamples::reset() {
  std::vector<double>& displacement = buffer().values().internal_force;
  displacement.assign(latest().forces.size(), 0);
  start_from(displacement);
}

void VoxelSamples::guess(std::span<const double> displacement) {
  std::vector<double>& own = buffer().values().internal_force;
  own.assign(displacement.begin(), displacement.end());
  start_from(own);
}

/// Its bound is so loose that it is only worth finding on the way to a tolerance.
void VoxelSamples::assess(double /*patience*/) {}

void VoxelSamples::iterate(double tolerance, double patience) {
  Grid& grid = *grid_;
  const auto measure = [&] {
    std::array<double, 2> energies{};
    grid.engine->run(grid.measure);
    grid.energies.read(energies);
    measures_.energy = std::max(energies[0], 0.0);
    measures_.noise_energy = energies[1];
  };
  const auto wanted = [&](double) {
    const double rounding = measures_.rounding();
    return std::max(0.99 * tolerance / (1 + tolerance) * std::sqrt(measures_.energy) - rounding, rounding / 2);
  };
  const auto bound = [&] {
    return grid.bound(grid.solver.residual(), latest().young, buffer().values().internal_force);
  };
  grid.body.write_nodes(latest().forces, grid.solver.residual());
  const VoxelSolver::Outcome outcome =
      grid.solver.improve(grid.unknown, {wanted, bound, grid.bound.looseness(), patience, measure});
  accuracy_.iterations += outcome.iterations;
  accuracy_.set(measures_, 0, outcome.bound);
  accuracy_.widen(measures_, tolerance);
}

bool VoxelSamples::refine(const Goal& goal, double patience, const Observer& observer) {
  iterate(std::min(std::max(goal.tolerance, goal.error), 1.0), patience);
  return judge(0, accuracy_, goal, patience, observer);
}

/// The error lies about where the last step has changed the solution.
void VoxelSamples::recover() {
  OwnedSample& values = buffer().values();
  grid_->engine->run(grid_->recover);
  values.displacement.resize(latest().forces.size());
  values.error_density.resize(latest().young.size());
  grid_->body.read_nodes(grid_->unknown.field, values.displacement);
  grid_->body.read_nodes(grid_->solver.residual(), values.internal_force);
  grid_->body.read_elements(grid_->last_energies, values.error_density);
  if (is_last_) {
    grid_.reset();
    release_free_heap();
  }
  std::vector<double>& density = values.error_density;
  if (accuracy_.iterations == 0) std::ranges::fill(density, 1);
  const double total = std::accumulate(density.begin(), density.end(), 0.0) * voxels_.layout.shape().voxel_volume();
  const double scale = accuracy_.error * accuracy_.error / total;
  for (double& value : density) value *= std::isfinite(scale) ? scale : 0;
}

void VoxelSamples::fetch(Index /*slot*/, ScaledSample& sample) {
  OwnedSample& values = buffer().values();
  const std::span free = problem().elimination()->free();
  for (std::size_t dof = 0; dof < free.size(); ++dof) {
    if (free[dof] == 0) values.displacement[dof] = sample.prescribed[dof];
  }
  if (is_last_) {
    values.modulus = std::move(sample.young);
    values.reaction = std::move(sample.prescribed);
  } else {
    values.modulus = sample.young;
    values.reaction.resize(free.size());
  }
  for (std::size_t dof = 0; dof < free.size(); ++dof)
    values.reaction[dof] = free[dof] != 0 ? 0 : values.internal_force[dof] - sample.forces[dof];
  if (buffer().wants_element_stress()) values.element_stress.resize(6 * values.modulus.size());
  if (buffer().wants_energy()) values.element_energy.resize(values.modulus.size());
  if (!buffer().wants_nodal_stress() && (buffer().wants_element_stress() || buffer().wants_energy()))
    corner_stresses(0, 0, {});
}

/// With no corners, it gives all the elements only their own fields.
void VoxelSamples::corner_stresses(Index /*slot*/, Index first, std::span<double> corners) {
  const Index count = corners.empty() ? problem().mesh().element_count() : std::ssize(corners) / 48;
  for (Index k = 0; k < count; ++k) {
    double* own = corners.empty() ? nullptr : &corners[48 * k];
    problem().source().unknown == Unknown::scalar ? recover_element<1>(first + k, own)
                                                  : recover_element<3>(first + k, own);
  }
}

template <int components>
[[gnu::flatten]] void VoxelSamples::recover_element(Index element, double* corners) {
  OwnedSample& values = buffer().values();
  const std::span nodes(&problem().mesh().elements[8 * element], 8);
  const auto is_lowest = [&](Index node) { return voxels_.node_places[node] == voxels_.element_places[element]; };
  const int parity = voxels_.parities[*std::ranges::find_if(nodes, is_lowest)];
  double u[components][8];
  for (const Index node : nodes) {
    for (int c = 0; c < components; ++c) u[c][voxels_.parities[node] ^ parity] = values.displacement[3 * node + c];
  }
  FEMPINN_UNROLL
  for (int c = 0; c < components; ++c) to_walsh(u[c]);

  const VoxelShape& shape = voxels_.layout.shape();
  const auto [lambda, mu] = unit_moduli(problem().law(), element);
  const auto moduli = VoxelModuli<double>::of<double>(kind_, values.modulus[element] * mu, lambda / mu);
  if (!values.element_energy.empty())
    values.element_energy[element] = shape.voxel_volume() / 2 * std::max(modal_work(scales_, moduli, u, u), 0.0);
  const VoxelStress stress(scales_, moduli, u);
  if (!values.element_stress.empty()) std::copy_n(stress.modes[0].values, 6, &values.element_stress[6 * element]);
  if (!corners) return;
  const Octet<Voigt<double>> at_corners =
      transposed_butterflies(transposed_butterflies(transposed_butterflies(stress.modes)));
  for (int k = 0; k < 8; ++k)
    std::copy_n(at_corners[voxels_.parities[nodes[k]] ^ parity].values, 6, corners + Index{6} * k);
}

double VoxelSamples::describe(Index /*slot*/, SolveReport& report) const {
  report.iterations = accuracy_.iterations;
  report.error_bound = accuracy_.bound;
  return accuracy_.error;
}

}  // namespace fempinn::detail
