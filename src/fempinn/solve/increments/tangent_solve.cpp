#include <fempinn/solve/increments/tangent_solve.hpp>

#include <cmath>

#include <fempinn/autodiff/elementwise.hpp>
#include <fempinn/solve/samples/host_fields.hpp>

namespace fempinn::detail {
namespace {

constexpr int most_tangent_solve_iterations = 400;

}  // namespace

/// Near collapse a tangent is nearly singular, so a mesh that is small enough for float64 to cost little has it.
ReferenceOptions TangentSolve::reference_options(const Case& problem, std::span<const double> young, double contrast,
                                                 std::size_t factor_bytes) {
  return {.dtype = problem.mesh.node_count() < 20'000 ? DType::float64 : DType::float32,
          .factor_bytes = factor_bytes,
          .applications = 3,
          .contrast = 100 * contrast,
          .refactorises = true,
          .threads = problem.settings.threads,
          .followed_young = young,
          .takes_matrices = true};
}

TangentSolve::TangentSolve(ReferenceSolve& reference, const Units& units)
    : reference_(reference),
      engine_(reference.body().engine()),
      stiffness_unit_(units.force() / units.displacement),
      gradients_(engine_, {1, reference.body().node_count(), 3}),
      vector_(engine_.variable("residual, or its solution", Role::solver, {1, reference.body().node_count(), 3},
                               DType::float64)) {
  start_ = engine_.record("residual", [&](Tape& tape) { gradients_.start(tape.read(vector_)); });
  iterate_ = engine_.record("conjugate gradients", [&](Tape& tape) {
    gradients_.iterate([&](const Tensor& x) { return reference.matrix_product(x); },
                       [&](const Tensor& r) { return reference.precondition(r); }, tape.constant(0, DType::float64));
  });
  finish_ = engine_.record("Newton step", [&](Tape& tape) { tape.assign(vector_, gradients_.solution(tape)); });
}

void TangentSolve::update(const Continuum& continuum) {
  const bool refreshes = reference_.method() == SolveMethod::direct || wasted_ > reference_.factorisation_cost() / 2;
  reference_.set_matrix(
      [&](const StiffnessRows& rows, Index chunk, RowVisitor visit) {
        const auto workspace = std::make_unique<Continuum::Workspace>();
        const auto source = [&](Index element) {
          return std::pair(&continuum.tangent(element, *workspace), 1 / stiffness_unit_);
        };
        rows.assemble(StiffnessRows::ElementSource(source), chunk, visit);
      },
      refreshes);
  if (!refreshes) return;
  fresh_pace_.reset();
  wasted_ = 0;
}

double TangentSolve::solve(std::span<const double> forces, double reduction, std::span<double> solution) {
  // The stored matrix may be in float32, whose range a displacement in any units must not leave.
  double largest = 0;
  for (const double force : forces) largest = std::max(largest, std::abs(force));
  const double unit = largest > 0 ? largest : 1;
  write_scaled(vector_, forces, unit);
  engine_.run(start_);
  double first = 0, energy = -1;
  const auto is_done = [&](Index, const ConjugateGradients::Progress& progress) {
    if (progress.iterations == 1) first = progress.residual;
    const bool gains = progress.energy > std::exchange(energy, progress.energy);
    return !gains || (progress.iterations > 0 && progress.residual <= reduction * first) ||
           progress.iterations >= most_tangent_solve_iterations;
  };
  const ConjugateGradients::Progress progress = gradients_.run(iterate_, is_done)[0];
  iterations_ += progress.iterations;
  const double digits = -std::log10(reduction), counted = progress.iterations - 1;
  if (!fresh_pace_) fresh_pace_ = counted / digits;
  wasted_ += std::max(0.0, counted - *fresh_pace_ * digits);

  engine_.run(finish_);
  vector_.read(solution);
  for (double& value : solution) value *= unit / stiffness_unit_;
  return progress.energy * unit * unit / stiffness_unit_;
}

}  // namespace fempinn::detail
