#include <fempinn/parametric/answerer.hpp>

#include <algorithm>
#include <cmath>

#include <fempinn/case/problem/instances.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/thread_pool.hpp>
#include <fempinn/train/checkpoints.hpp>

namespace fempinn::detail {
namespace {

/// The step of a central difference, as a share of the range, and the solver's tolerance for one.
constexpr double difference_step = 1e-4, difference_tolerance = 1e-9;

}  // namespace

Answerer::Reduced::Reduced(const Problem& problem, AffineTerms own_terms, ReducedBasis own_basis)
    : terms(std::move(own_terms)),
      basis(std::move(own_basis)),
      outputs(problem, shaped_mesh(problem, problem.centre())),
      projection(problem, terms, basis) {}

void Answerer::adopt(AffineTerms terms, ReducedBasis basis) {
  reduced_ = std::make_unique<Reduced>(problem_, std::move(terms), std::move(basis));
}

/// An infinite tolerance takes any answer that has a bound, even outside the ranges.
bool Answerer::accepts(std::span<const double> point, double bound) const {
  const double tolerance = problem_.base.settings.tolerance.value_or(0);
  const auto is_in_range = [](double value, const Parameter& range) {
    return value >= range.low && value <= range.high;
  };
  return std::isfinite(bound) && bound <= tolerance &&
         (std::isinf(tolerance) || std::ranges::equal(point, problem_.parameters, is_in_range));
}

std::optional<double> Answerer::project(std::span<const double> point, std::span<double> outputs) {
  if (!reduced_) return std::nullopt;
  Projection& projection = reduced_->projection;
  const double bound = projection.solve(point);
  if (!accepts(point, bound)) return std::nullopt;
  reduced_->outputs.evaluate(projection.probe(), projection.scope(), outputs);
  return bound;
}

Answers Answerer::project_all(PointRows points, const Observer& observer) const {
  const Index count = points.size(), outputs = std::ssize(problem_.outputs);
  Answers answers{std::vector<double>(count * outputs), std::vector<double>(count),
                  std::vector<std::uint8_t>(count, 1)};
  if (!reduced_) return answers;
  constexpr Index task_points = 64, round_points = 256 * task_points;
  ThreadPool pool(count > task_points ? problem_.base.settings.threads : 1);
  std::vector<Projection> projections(pool.size(), Projection(problem_, reduced_->terms, reduced_->basis));
  for (Index first = 0; first < count; first += round_points) {
    stop_if_requested(observer);
    const Index end = std::min(count, first + round_points);
    pool.for_each((end - first + task_points - 1) / task_points, [&](Index task, int worker) {
      Projection& projection = projections[worker];
      for (Index row = first + task * task_points; row < std::min(end, first + (task + 1) * task_points); ++row) {
        answers.errors[row] = projection.solve(points[row]);
        answers.solved[row] = accepts(points[row], answers.errors[row]) ? 0 : 1;
        reduced_->outputs.evaluate(projection.probe(), projection.scope(),
                                   std::span(answers.outputs).subspan(row * outputs, outputs));
      }
    });
  }
  return answers;
}

Answers Answerer::answer(PointRows points, const Observer& observer, ResultsFile* fields) {
  Answers answers = project_all(points, observer);
  std::vector<Index> rows;
  for (Index row = 0; row < points.size(); ++row) {
    if (fields || answers.solved[row] != 0) rows.push_back(row);
  }
  SolverJob job{problem_, points, rows, problem_.base.settings.tolerance, fields};
  // An output at one place may be off by more than the bound, so the solver aims lower, as training does.
  if (reduced_ && job.tolerance) *job.tolerance /= 10;
  if (fields && reduced_ && reduced_->basis.modes.size() > 0) {
    const DenseMatrix& modes = reduced_->basis.modes;
    job.known_displacement = {points.size(), modes.rows(), [&](Index row, std::span<double> values) {
                                values[0] = std::nan("");
                                if (answers.solved[row] != 0) return;
                                reduced_->projection.solve(points[row]);
                                DenseVector::Map(values.data(), modes.rows()).noalias() =
                                    modes * reduced_->projection.coordinates();
                              }};
  }
  solve_points(job, answers, observer);
  return answers;
}

/// Both sides of a difference are answered in the way of its centre, so that the two ways' errors do not enter it.
std::vector<double> Answerer::derivatives(PointRows points, std::span<const Index> chosen, const Observer& observer) {
  const Index outputs = std::ssize(problem_.outputs), count = std::ssize(chosen);
  if (count == 0) return {};
  const Answers centres = project_all(points, observer);
  std::vector<double> stencil, steps;
  std::vector<Index> solved_rows;
  for (Index row = 0; row < points.size(); ++row) {
    for (const Index k : chosen) {
      const double step = steps.emplace_back(difference_step * problem_.parameters[k].span_at(points[row][k]));
      for (const double side : {-step, step}) {
        if (centres.solved[row] != 0) solved_rows.push_back(std::ssize(stencil) / points.width);
        stencil.insert(stencil.end(), points[row].begin(), points[row].end());
        stencil[stencil.size() - points.width + k] += side;
      }
    }
  }
  const PointRows sides{stencil, points.width};
  Answers answers = project_all(sides, observer);
  for (const Index row : solved_rows) answers.solved[row] = 1;
  solve_points({problem_, sides, solved_rows, difference_tolerance}, answers, observer);
  if (!answers.failed_samples.empty()) fail(Failure::computation, "no derivative {}", answers.failed_samples[0].cause);

  std::vector<double> slopes(points.size() * outputs * count);
  for (Index pair = 0; pair < std::ssize(steps); ++pair) {
    for (Index output = 0; output < outputs; ++output) {
      const double rise =
          answers.outputs[(2 * pair + 1) * outputs + output] - answers.outputs[2 * pair * outputs + output];
      slopes[(pair / count * outputs + output) * count + pair % count] = rise / (2 * steps[pair]);
    }
  }
  return slopes;
}

}  // namespace fempinn::detail
