#include <fempinn/parametric/answerer.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/thread_pool.hpp>
#include <fempinn/physics/law_formulas.hpp>
#include <fempinn/train/checkpoints.hpp>

namespace fempinn::detail {
namespace {

/// The step of a central difference of the solver's answers, as a share of the range, and its tolerance for them.
constexpr double solver_difference_step = 1e-4, difference_tolerance = 1e-9;
/// Fewer points than this are not worth a thread.
constexpr Index least_task = 16;
/// Each thread takes about so many tasks between two looks at whether to stop.
constexpr Index tasks_per_round = 4;

}  // namespace

void Answerer::adopt(std::unique_ptr<ReducedModel> model) {
  single_.reset();
  batched_.clear();
  model_ = std::move(model);
}

bool Answerer::errors_are_estimates() const {
  const auto is_not_linear = [](const MaterialRule& rule) { return rule.law && !formulas_of(*rule.law).is_linear; };
  return model_ ? !model_->traits().has_bound
                : problem_.base.material || std::ranges::any_of(problem_.materials, is_not_linear);
}

/// An infinite tolerance takes any answer that has a bound, even outside the ranges.
bool Answerer::accepts(std::span<const double> point, double error) const {
  const auto is_in_range = [](double value, const Parameter& range) {
    return value >= range.low && value <= range.high;
  };
  const bool may_extrapolate = std::isinf(tolerance()) && !errors_are_estimates();
  return std::isfinite(error) && error <= tolerance() &&
         (may_extrapolate || std::ranges::equal(point, problem_.parameters, is_in_range));
}

Evaluator& Answerer::single() {
  if (!single_) single_ = model_->evaluator(false);
  return *single_;
}

std::optional<double> Answerer::reduce(std::span<const double> point, std::span<double> outputs) {
  if (!model_) return std::nullopt;
  double error = 0;
  single().evaluate(PointRows::one(point), tolerance(), {&error, 1}, outputs);
  return accepts(point, error) ? std::optional(error) : std::nullopt;
}

Answers Answerer::reduce(PointRows points, double iteration_tolerance, const Observer& observer) {
  const Index count = points.size(), outputs = std::ssize(problem_.outputs);
  Answers answers{std::vector<double>(count * outputs), std::vector<double>(count),
                  std::vector<std::uint8_t>(count, 1)};
  if (!model_) return answers;
  const Index most = model_->traits().batch;
  const Index threads = count <= least_task                  ? 1
                        : problem_.base.settings.threads > 0 ? problem_.base.settings.threads
                                                             : usable_cores();
  const Index batch =
      std::max(least_task, divide_up(count, round_up(std::max<Index>(1, divide_up(count, most)), threads)));
  ThreadPool pool(static_cast<int>(std::clamp<Index>(divide_up(count, batch), 1, threads)));
  const Index round_points = tasks_per_round * batch * pool.size();
  const bool takes_batches = count > 2;
  while (takes_batches && std::ssize(batched_) < pool.size()) {
    batched_.push_back(model_->evaluator(true));
  }
  for (Index first = 0; first < count; first += round_points) {
    stop_if_requested(observer);
    pool.for_each(divide_up(std::min(round_points, count - first), batch), [&](Index task, int worker) {
      const Index begin = first + task * batch, size = std::min(batch, count - begin);
      (takes_batches ? *batched_[worker] : single())
          .evaluate(points.part(begin, size), iteration_tolerance, std::span(answers.errors).subspan(begin, size),
                    std::span(answers.outputs).subspan(begin * outputs, size * outputs));
    });
  }
  for (Index row = 0; row < count; ++row) answers.solved[row] = accepts(points[row], answers.errors[row]) ? 0 : 1;
  return answers;
}

Answers Answerer::completed(Answers answers, PointRows points, const Observer& observer, ResultsFile* fields) {
  std::vector<Index> rows;
  for (Index row = 0; row < points.size(); ++row) {
    if (fields || answers.solved[row] != 0) rows.push_back(row);
  }
  SolverJob job{problem_, points, rows, problem_.base.settings.tolerance, fields};
  // An output at one place may be off by more than the bound, so the solver aims lower, as training does.
  if (model_ && job.tolerance) *job.tolerance /= 10;
  if (fields && model_ && model_->traits().dofs > 0) {
    job.has_bounds = !errors_are_estimates();
    job.known_displacement = {points.size(), model_->traits().dofs, [&](Index row, std::span<double> values) {
                                values[0] = std::nan("");
                                if (answers.solved[row] == 0) single().displace(points[row], tolerance(), values);
                              }};
  }
  solve_points(job, answers, observer);
  return answers;
}

Answers Answerer::answer(PointRows points, const Observer& observer, ResultsFile* fields) {
  return completed(reduce(points, observer), points, observer, fields);
}

Answers Answerer::answer_smoothly(PointRows points, const Observer& observer) {
  return completed(reduce(points, 0, observer), points, observer, nullptr);
}

Answers Answerer::solve(PointRows points, const Observer& observer) {
  Answers answers = reduce(points, observer);
  std::vector<Index> rows(points.size());
  std::iota(rows.begin(), rows.end(), 0);
  solve_points({problem_, points, rows, difference_tolerance}, answers, observer);
  return answers;
}

/// Both sides of a difference are answered in the way of its centre, so that the two ways' errors do not enter it.
std::vector<double> Answerer::derivatives(PointRows points, std::span<const Index> chosen, const Observer& observer) {
  const Index outputs = std::ssize(problem_.outputs), count = std::ssize(chosen);
  if (count == 0) return {};
  const Answers centres = reduce(points, observer);
  std::vector<double> stencil, steps;
  for (Index row = 0; row < points.size(); ++row) {
    const double share = centres.solved[row] != 0 ? solver_difference_step : model_->traits().difference_step;
    for (const Index k : chosen) {
      const double step = steps.emplace_back(share * problem_.parameters[k].span_at(points[row][k]));
      for (const double side : {-step, step}) {
        stencil.insert(stencil.end(), points[row].begin(), points[row].end());
        stencil[stencil.size() - points.width + k] += side;
      }
    }
  }
  const PointRows sides{stencil, points.width};
  Answers answers = reduce(sides, 0, observer);
  std::vector<Index> solved_rows;
  for (Index side = 0; side < sides.size(); ++side) {
    const bool is_lost = !std::isfinite(answers.errors[side] + answers.errors[side ^ 1]);
    answers.solved[side] = is_lost || centres.solved[side / 2 / count] != 0 ? 1 : 0;
    if (answers.solved[side] != 0) solved_rows.push_back(side);
  }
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
