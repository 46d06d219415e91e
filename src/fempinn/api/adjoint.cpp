// With the tangent J, the adjoint a solves J^T a = slope at the free unknowns, and the gradients are those of
// a . (forces - internal forces). A conductivity that depends on the temperature makes J unsymmetric, so the symmetric
// part, which the solver has, corrects the defect of the whole.
#include <fempinn/api/adjoint.hpp>

#include <cmath>

#include <fempinn/api/checks.hpp>
#include <fempinn/api/device.hpp>
#include <fempinn/case/prepared_case.hpp>
#include <fempinn/case/value_check.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/float_environment.hpp>
#include <fempinn/solve/increments/tangent_solve.hpp>
#include <fempinn/solve/samples/host_fields.hpp>
#include <fempinn/train/shared_samples.hpp>

namespace fempinn {
namespace {

constexpr int most_corrections = 100;

Case case_for_adjoint(const Case& given) {
  Case problem = detail::case_on_its_own_nodes(given, "an adjoint", true);
  if (problem.material || detail::has_state(problem)) {
    detail::refuse("{} has {}, so an adjoint cannot take it", problem.name,
                   problem.material ? "large deformation" : "plasticity or another law with a state");
  }
  detail::keep_samples(problem, {0, 1}, 1);
  if (!problem.laws) detail::refuse("{} has only moduli and no laws. DifferentiableSolve takes it", problem.name);
  return problem;
}

}  // namespace

struct Adjoint::State {
  State(const Case& given, const Observer& observer)
      : problem(case_for_adjoint(given)),
        scaled(problem),
        mean_young(scaled.mean_young(1)),
        engine(open_backend(problem.settings, observer)),
        reference(scaled.body(engine, detail::element_rule(problem)), scaled.elimination(),
                  detail::TangentSolve::reference_options(problem, mean_young,
                                                          std::ranges::max(mean_young) / std::ranges::min(mean_young),
                                                          std::size_t{3} << 30)),
        tangent(reference, scaled.units()),
        continuum(problem.mesh, reference.body().rule(), detail::body_law_of(problem), problem.laws,
                  problem.settings.threads),
        history(continuum.virgin_history()),
        check_values(problem),
        are_factors(problem.laws && given.laws && given.laws.moduli.empty()),
        stride(problem.unknown == Unknown::scalar ? 3 : 1) {
    engine.bind();
  }

  void check_size(const char* name, std::span<const double> given, Index size) const {
    if (std::ssize(given) != size)
      detail::refuse("{} has {} values, but {} needs {}", name, given.size(), problem.name, size);
  }

  /// Checks the size of a nodal array, and returns it with three values a node, even for a scalar.
  std::vector<double> wide(const char* name, std::span<const double> given) const {
    std::vector<double> values(problem.mesh.nodes.size());
    check_size(name, given, std::ssize(values) / stride);
    for (Index k = 0; k < std::ssize(given); ++k) values[stride * k] = given[k];
    return values;
  }

  void load(const SampleData& sample, std::span<const double> solution) {
    detail::read_sample(problem.young, 0, {}, young);
    if (!sample.young.empty()) {
      check_size("young", sample.young, std::ssize(young));
      check_values("young", detail::Quantity::young, sample.young);
      for (std::size_t k = 0; k < young.size(); ++k) young[k] = sample.young[k] * factor(k);
      if (std::ranges::count(young, 0) > 0) detail::refuse("{}: an adjoint needs a body with no voids", problem.name);
    }
    detail::read_sample(problem.temperature, 0, problem.initial_temperature, temperature);
    if (!sample.temperature.empty()) {
      check_size("temperature", sample.temperature,
                 detail::has_thermal_strain(problem) ? problem.mesh.node_count() : 0);
      temperature.assign(sample.temperature.begin(), sample.temperature.end());
    }
    unknowns = wide("the solution", solution);
    std::vector<double> forces(unknowns.size());
    std::ranges::fill(history.modes, 0);
    continuum.start({young, temperature, problem.initial_temperature}, history);
    continuum.evaluate(unknowns, forces);
    tangent.update(continuum);
  }

  /// The factor that turns the caller's `young` into an element's modulus at rest.
  double factor(std::size_t element) const { return are_factors ? problem.laws.moduli[element] : 1; }

  /// Solves for the adjoint a, and puts the gradients of a . internal forces in `of_work`.
  /// Returns the defect, slope - J^T a, which remains only at the supports.
  std::vector<double> solve(const std::vector<double>& slope, double tolerance, std::vector<double>& adjoint) {
    const detail::Elimination& elimination = *scaled.elimination();
    std::vector<double> defect(slope.size()), step(slope.size());
    adjoint = step;
    double first = 0, last = INFINITY;
    for (int correction = 0; correction < most_corrections; ++correction) {
      continuum.pull_back(adjoint, of_work);
      std::ranges::transform(slope, of_work.unknowns, defect.begin(), std::minus());
      elimination.reduce(defect);
      std::vector<double> free(defect.size());
      std::ranges::transform(defect, elimination.free(), free.begin(), std::multiplies());
      const double size = std::sqrt(tangent.solve(free, 1e-3, step));
      first = correction == 0 ? size : first;
      if (size <= tolerance * first || (size < 1e-7 * first && size > last / 2)) return defect;
      if (!(size < 1e3 * first)) break;
      last = size;
      std::ranges::transform(adjoint, step, adjoint.begin(), std::plus());
    }
    detail::fail(Failure::computation, "{}: the adjoint solve did not converge", problem.name);
  }

  Case problem;
  detail::ScaledCase scaled;
  std::vector<double> mean_young;
  Engine engine;
  detail::ReferenceSolve reference;
  detail::TangentSolve tangent;
  detail::Continuum continuum;
  detail::ElementHistory history;
  detail::ValueCheck check_values;
  bool are_factors;
  Index stride;
  std::vector<double> young, temperature, unknowns;
  detail::Continuum::Gradients of_work;
  Gradients gradients;
};

Adjoint::Adjoint(const Case& problem, const Observer& observer) {
  const detail::DefaultFloatEnvironment environment;
  state_ = std::make_unique<State>(problem, observer);
}

Adjoint::Adjoint(Adjoint&&) noexcept = default;
Adjoint& Adjoint::operator=(Adjoint&&) noexcept = default;
Adjoint::~Adjoint() = default;

const Adjoint::Gradients& Adjoint::operator()(const SampleData& sample, std::span<const double> solution,
                                              std::span<const double> slope, double tolerance) {
  const detail::DefaultFloatEnvironment environment;
  State& state = *state_;
  state.load(sample, solution);
  std::vector<double> adjoint;
  const std::vector<double> left = state.solve(state.wide("the slope", slope), tolerance, adjoint);

  Gradients& found = state.gradients = {};
  for (std::size_t k = 0; k < state.young.size(); ++k) found.young.push_back(-state.of_work.young[k] * state.factor(k));
  for (std::size_t dof = 0; dof < adjoint.size(); dof += state.stride) {
    found.forces.push_back(adjoint[dof]);
    found.prescribed.push_back(state.problem.fixed[dof] != 0 ? left[dof] : 0);
  }
  if (detail::has_thermal_strain(state.problem))
    std::ranges::transform(state.of_work.temperature, std::back_inserter(found.temperature), std::negate());
  return found;
}

}  // namespace fempinn
