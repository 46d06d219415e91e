#include <fempinn/parametric/sampled/training/training.hpp>

#include <algorithm>
#include <cmath>

#include <fempinn/api/device.hpp>
#include <fempinn/core/error.hpp>
#include <fempinn/parametric/sampled/sampled_model.hpp>
#include <fempinn/parametric/sampled/training/element_weights.hpp>
#include <fempinn/parametric/sampled/training/interpolants.hpp>
#include <fempinn/parametric/sampled/training/network_training.hpp>
#include <fempinn/parametric/sampled/training/tangent_fit.hpp>
#include <fempinn/train/checkpoints.hpp>

namespace fempinn::detail {
namespace {

/// The estimate is over the true error at this share of the tested snapshots.
constexpr double covered_share = 0.8;
/// These are shares of the tolerance. The decomposition aims at the first, and then lower, round by round, until the
/// estimates of fresh points are within the second. A linear problem's modes are cheap beside one point for the solver.
struct Aims {
  double first, accepted;
};
constexpr Aims linear_aims{0.15, 0.45}, nonlinear_aims{0.6, 0.95};
constexpr int most_rounds = 5;
/// The tolerance of the heat that is solved first, as a share of the stress's. That of a linear model is relative to a
/// norm that counts the ambient temperature in its films.
constexpr double heat_share = 0.2, linear_heat_share = 0.03;

/// A shape is likely to invert an element first at a corner of the ranges, so those are tried before any work is done.
void check_shapes(TrainingContext& context) {
  const Problem& problem = context.domain.problem;
  if (!problem.shape) return;
  std::vector<Index> shaping;
  for (int k = 0; k < std::ssize(problem.parameters); ++k) {
    const auto uses = [&](const Expression& part) {
      return part.uses(variable::parameters + k, variable::parameters + k + 1);
    };
    if (std::ranges::any_of(problem.shape->displacement, uses)) shaping.push_back(k);
  }
  const Index corners = Index{1} << std::min<Index>(std::ssize(shaping), 7);
  for (Index trial = 0; trial < corners + 64 && !shaping.empty(); ++trial) {
    std::vector<double> point = context.random_point();
    for (Index k = 0; k < std::ssize(shaping) && trial < corners; ++k) {
      point[shaping[k]] =
          problem.parameters[shaping[k]].at(static_cast<double>(k < 7 ? trial >> k & 1 : context.random.below(2)));
    }
    try {
      shaped_mesh(problem, point);
    } catch (const Error&) {
      case_within_ranges(problem, point);  // It refuses too, and names the point.
    }
  }
}

/// Fits the error estimate to the true errors at the snapshots that have no part in the model.
void calibrate_estimate(const Domain& domain, Snapshots& snapshots, Index tested, SampledBasis& basis) {
  const std::unique_ptr<CoordinateSolver> solver = coordinate_solver(domain, basis, false);
  std::vector<double> factors, errors;
  for (Index snapshot = tested; snapshot < snapshots.size(); ++snapshot) {
    const ReducedSolution& solution = solver->solve(PointRows::one(snapshots.point(snapshot)), 0)[0];
    if (!std::isfinite(solution.unsolved) || snapshots.norms()[snapshot] == 0) continue;
    errors.push_back(snapshots.error_of(basis.modes * solution.coordinates, snapshot));
    if (solution.tail > 0) factors.push_back(errors.back() / solution.tail);
  }
  std::ranges::sort(factors);
  std::ranges::sort(errors);
  const auto at_share = [](const std::vector<double>& sorted, double share, double otherwise) {
    return sorted.empty() ? otherwise : sorted[static_cast<std::size_t>(share * static_cast<double>(sorted.size()))];
  };
  basis.tail_factor = at_share(factors, covered_share, 0);
  basis.least_error = at_share(errors, factors.empty() ? covered_share : 0.1, 1);
}

/// The second largest estimate at some hundreds of fresh points, or at large deformation, where modes are dear, the one
/// that a hundredth of them pass. Points with no estimate do not count.
double high_estimate(TrainingContext& context, const SampledBasis& basis) {
  const std::unique_ptr<CoordinateSolver> solver = coordinate_solver(context.domain, basis, true);
  std::vector<double> estimates(2), points;
  for (Index count = 0; count < 500; count += solver->batch()) {
    stop_if_requested(context.observer);
    points.clear();
    for (Index k = 0; k < solver->batch(); ++k)
      std::ranges::copy(uniform_point(context.domain.problem, context.random), std::back_inserter(points));
    for (const ReducedSolution& solution :
         solver->solve({points, std::ssize(points) / solver->batch()}, context.tolerance)) {
      if (std::isfinite(solution.unsolved)) estimates.push_back(basis.estimate(solution.tail, solution.unsolved));
    }
  }
  std::ranges::sort(estimates, std::greater());
  return estimates[context.domain.is_large() ? std::max<std::size_t>(1, estimates.size() / 100) : 1];
}

/// Builds all of a basis but its network. It moves the modes out of `found`.
SampledBasis sample_equations(TrainingContext& context, Snapshots& snapshots, Decomposition& found) {
  SampledBasis basis{.modes = std::move(found.modes)};
  interpolate_supports(context.domain, found.lifts, basis);
  interpolate_loads(context, basis);
  if (context.domain.is_linear()) {
    interpolate_stiffness(context, found.shares, basis);
  } else {
    weigh_elements(context, snapshots, found, basis);
  }
  if (context.domain.is_large()) fit_tangent(context, snapshots, found, basis);
  if (context.domain.has_host_laws) basis.start = found.coordinates.rowwise().mean();
  calibrate_estimate(context.domain, snapshots, found.tested, basis);
  return basis;
}

/// Every rank but 0 gets an empty basis.
SampledBasis train_basis(const Domain& domain, const ReductionContext& given, const Stopwatch& clock,
                         ReductionReport& report) {
  TrainingContext context{given, domain, clock, open_backend(domain.problem.base.settings, given.observer)};
  context.backend->stop_requested = given.observer.stop_requested;
  SampledBasis basis;
  if (!given.ranks.leads()) {
    solve_snapshots_for_leader(context);
    return basis;
  }
  report.predicted_peak_bytes = std::max(report.predicted_peak_bytes, context.budget.peak(context.plan.memory));
  check_shapes(context);
  Snapshots snapshots(context);
  Decomposition found;
  const Aims aims = domain.is_large() ? nonlinear_aims : linear_aims;
  double aim = aims.first * given.tolerance;
  for (int round = 0; round < most_rounds && !found.is_at_limit; ++round) {
    basis = {};
    found = decompose(context, snapshots, aim);
    basis = sample_equations(context, snapshots, found);
    const double excess = high_estimate(context, basis) / (aims.accepted * given.tolerance);
    if (excess <= 1 || clock.seconds() > 0.6 * context.time_limit()) break;
    aim *= std::clamp(0.8 / excess, 0.25, 0.7);
  }
  dismiss_other_ranks(given.ranks);
  if (domain.is_large()) {
    train_network(context, snapshots, found, basis);
    calibrate_estimate(domain, snapshots, found.tested, basis);
  }

  report.training_seconds = clock.seconds();
  report.solve_seconds = snapshots.seconds_to_solve();
  report.device = context.backend->name();
  report.unknowns = domain.unknowns;
  report.modes = basis.size();
  return basis;
}

}  // namespace

std::unique_ptr<ReducedModel> train_sampled_model(const Problem& problem, const ReductionContext& given,
                                                  ReductionReport& report) {
  const Stopwatch clock;
  auto domain = std::make_unique<Domain>(problem);
  if (problem.heat) {
    const auto heat = std::make_shared<HeatModel>(problem);
    ReductionContext finer = given;
    finer.tolerance *= heat->domain.is_linear() ? linear_heat_share : heat_share;
    if (std::optional<double>& limit = heat->problem.base.settings.time_limit) *limit /= 3;
    heat->basis = train_basis(heat->domain, finer, clock, report);
    domain->heat = heat;
  }
  SampledBasis basis = train_basis(*domain, given, clock, report);
  return given.ranks.leads() ? sampled_model(std::move(domain), std::move(basis)) : nullptr;
}

}  // namespace fempinn::detail
