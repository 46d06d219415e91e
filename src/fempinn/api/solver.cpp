// The solvers work on cases, so this gives them a case of one sample that reads the caller's latest arrays.
#include <fempinn/api/solver.hpp>

#include <algorithm>
#include <cmath>

#include <fempinn/api/checks.hpp>
#include <fempinn/api/device.hpp>
#include <fempinn/case/prepared_case.hpp>
#include <fempinn/case/value_check.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/float_environment.hpp>
#include <fempinn/mesh/faces.hpp>
#include <fempinn/solve/results/survey.hpp>
#include <fempinn/solve/samples/case_solve.hpp>
#include <fempinn/train/mapping/users_results.hpp>
#include <fempinn/train/shared_samples.hpp>

namespace fempinn {
namespace {

/// One of the caller's arrays, in the place of a field of the case.
struct CallersField {
  const char* name;
  detail::Quantity quantity;
  SampleField Case::*field;
  std::span<const double> SampleData::*given;
};

constexpr auto callers_fields = std::to_array<CallersField>({
    {"young", detail::Quantity::young, &Case::young, &SampleData::young},
    {"forces", detail::Quantity::force, &Case::forces, &SampleData::forces},
    {"prescribed", detail::Quantity::prescribed, &Case::prescribed, &SampleData::prescribed},
    {"pressure", detail::Quantity::pressure, &Case::pressure, &SampleData::pressure},
    {"temperature", detail::Quantity::temperature, &Case::temperature, &SampleData::temperature},
});

}  // namespace

/// All that depends on which elements are void and which faces are pressed.
struct Solver::SetUp {
  SetUp(const Case& problem, ResultSink& results)
      : solved(problem, Formulation::energy), users(solved, results), pressure(problem.pressure.size()) {
    std::vector<double> young(problem.young.size());
    problem.young.read(0, young);
    for (const double modulus : young) is_void.push_back(modulus == 0);
    if (problem.pressure) problem.pressure.read(0, pressure);
    if (solved.map().is_raised) edges.emplace(solved.get().mesh, problem.mesh.node_count());
  }

  bool serves_moduli(std::span<const double> young) const {
    double least = INFINITY, largest = 0;
    for (std::size_t element = 0; element < young.size(); ++element) {
      if (is_void[element] != (young[element] == 0)) return false;
      least = young[element] > 0 ? std::min(least, young[element]) : least;
      largest = std::max(largest, young[element]);
    }
    return largest / least <= solve->largest_contrast();
  }

  bool serves_pressure(std::span<const double> latest) const {
    return std::ranges::equal(latest, pressure, [](double now, double before) { return now == 0 || before != 0; });
  }

  detail::SolvedCase solved;
  detail::UsersResults users;
  std::vector<bool> is_void;
  std::vector<double> pressure;
  std::optional<detail::EdgeNodes> edges;
  std::optional<detail::KeptSolve> solve;
};

struct Solver::State final : ResultSink {
  State(const Case& given, Observer own_observer, const Resources& resources)
      : observer(std::move(own_observer)), problem(given) {
    const std::optional<Case> copy = detail::prepared_copy(given, observer);
    const Case& whole = copy ? *copy : given;
    detail::check_for_keeping(whole, observer);
    follow_caller(whole);
    if (auto prepared = detail::prepared_copy(problem, {})) problem = std::move(*prepared);
    check_values.emplace(problem);
    backend = open_backend(problem.settings, observer, resources);
    backend->stop_requested = observer.stop_requested;
    detail::warn_of_locking(problem, observer);
  }

  /// `whole` is the case with its laws prepared, which tells what it takes.
  void follow_caller(const Case& whole) {
    detail::keep_samples(problem, {0, 1}, 1);
    const Index elements = problem.mesh.element_count(),
                nodal = (whole.unknown == Unknown::scalar ? 1 : 3) * problem.mesh.node_count();
    const std::array sizes{elements, nodal, nodal, whole.material ? detail::element_sides * elements : 0,
                           detail::has_thermal_strain(whole) ? problem.mesh.node_count() : 0};
    for (std::size_t k = 0; k < callers_fields.size(); ++k) {
      SampleField& field = problem.*callers_fields[k].field;
      if (sizes[k] == 0) continue;
      defaults[k].assign(sizes[k], callers_fields[k].field == &Case::young ? 1 : 0);
      if (callers_fields[k].field == &Case::temperature)
        std::ranges::copy(whole.initial_temperature, defaults[k].begin());
      if (field) (field.size() == sizes[k] ? field : detail::first_axis_of(field)).read(0, defaults[k]);
      field = {1, sizes[k], [this, k](Index, std::span<double> read) {
                 const std::span<const double> own = latest.*callers_fields[k].given;
                 std::ranges::copy(own.empty() ? std::span<const double>(defaults[k]) : own, read.begin());
               }};
    }
  }

  bool is_scalar() const { return problem.unknown == Unknown::scalar; }

  /// Checks the latest arrays, and drops a set-up that does not serve them.
  void check() {
    if (!latest.inputs.empty()) detail::refuse("a Solver takes no inputs");
    for (std::size_t k = 0; k < callers_fields.size(); ++k) {
      const auto& [name, quantity, field, given] = callers_fields[k];
      check_size(name, latest.*given, defaults[k].size());
      if (defaults[k].empty()) continue;
      values.resize((problem.*field).size());
      (problem.*field).read(0, values);
      (*check_values)(name, quantity, values);
      if (set_up && field == &Case::young && !set_up->serves_moduli(values)) set_up.reset();
      if (set_up && field == &Case::pressure && !set_up->serves_pressure(values)) set_up.reset();
    }
    check_size("guess", latest.guess, defaults[1].size());
    if (!std::ranges::all_of(latest.guess, [](double value) { return std::isfinite(value); }))
      detail::refuse("the guess is not finite");
    if (!set_up) return;
    try {
      set_up->solved.check_loads();
    } catch (const Error&) {
      if (set_up->solved.counts().islands == 0) throw;
      set_up.reset();  // A load may now act on an island that was left out for having none.
    }
  }

  void check_size(const char* name, std::span<const double> given, std::size_t size) const {
    if (given.empty() || given.size() == size) return;
    if (size == 0) {
      detail::refuse(
          "{} takes no {}: that needs {}", problem.name, name,
          name == std::string_view("pressure") ? "a material for large deformation" : "a solid whose laws read it");
    }
    detail::refuse("{} has {} values, but {} needs {}", name, given.size(), problem.name, size);
  }

  void set_up_anew() {
    auto fresh = std::make_unique<SetUp>(problem, *this);
    fresh->solved.check_loads();
    fresh->solved.hold_pins_at(guess);
    fresh->solve.emplace(fresh->solved.get(), backend);
    guess.reserve(fresh->solved.get().mesh.nodes.size());
    set_up = std::move(fresh);
  }

  /// The caller's guess on the mesh that is solved. An added edge node gets the mean of the edge's ends.
  std::span<const double> solved_guess() {
    if (latest.guess.empty()) return {};
    guess.assign(set_up->solved.get().mesh.nodes.size(), 0);
    for (std::size_t k = 0; k < latest.guess.size(); ++k) guess[is_scalar() ? 3 * k : k] = latest.guess[k];
    if (set_up->edges) set_up->edges->interpolate(guess, 3);
    return guess;
  }

  /// The fields stay in the solver's buffer, or the map's, until the next sample.
  void add_sample(const SampleResult& found) override {
    result = found;
    if (is_scalar()) {
      scalar.take(found);
      scalar.add_to(result);
    }
    for (const detail::ResultField& field : detail::result_fields) {
      if (!detail::is_written(problem.settings, problem.unknown, field)) result.*field.view = {};
    }
  }

  Observer observer;
  Case problem;
  SampleData latest;
  std::array<std::vector<double>, callers_fields.size()> defaults;
  std::optional<detail::ValueCheck> check_values;
  std::shared_ptr<Backend> backend;
  std::vector<double> values, guess;
  std::unique_ptr<SetUp> set_up;
  detail::ScalarFields scalar;
  SampleResult result;
  int iterations = 0;
};

Solver::Solver(const Case& problem, const Observer& observer, const Resources& resources) {
  const detail::DefaultFloatEnvironment environment;
  state_ = std::make_unique<State>(problem, observer, resources);
}

Solver::Solver(Solver&&) noexcept = default;
Solver& Solver::operator=(Solver&&) noexcept = default;
Solver::~Solver() = default;

const SampleResult& Solver::solve(const SampleData& sample, std::optional<double> tolerance) {
  const detail::DefaultFloatEnvironment environment;
  State& state = *state_;
  if (tolerance && !(*tolerance > 0)) detail::refuse("the tolerance must be positive, not {}", *tolerance);
  state.latest = sample;
  state.guess.clear();
  state.check();
  if (!state.set_up) state.set_up_anew();
  SolveReport report;
  try {
    report = state.set_up->solve->solve(tolerance ? tolerance : state.problem.settings.tolerance, state.solved_guess(),
                                        state.set_up->users, state.observer);
  } catch (...) {
    state.set_up.reset();  // It may have been stopped between two preconditioners.
    throw;
  }
  if (!report.failed_samples.empty()) detail::fail(Failure::computation, "{}", report.failed_samples[0].cause);
  state.iterations = report.iterations;
  return state.result;
}

int Solver::iterations() const { return state_->iterations; }
const Mesh& Solver::mesh() const { return state_->problem.mesh; }
Unknown Solver::unknown() const { return state_->problem.unknown; }
bool Solver::is_linear() const { return !state_->problem.material && !detail::is_incremental(state_->problem); }

}  // namespace fempinn
