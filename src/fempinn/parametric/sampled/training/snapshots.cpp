#include <fempinn/parametric/sampled/training/snapshots.hpp>

#include <cmath>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/parametric/reduced_model.hpp>
#include <fempinn/solve/samples/case_solve.hpp>
#include <fempinn/train/mapping/solved_case.hpp>

namespace fempinn::detail {
namespace {

/// The error of a snapshot, as a share of the model's tolerance.
constexpr double snapshot_error_share = 0.03;

struct DisplacementSink final : ResultSink {
  explicit DisplacementSink(std::function<void(std::span<const double>)> own) : take(std::move(own)) {}
  void add_sample(const SampleResult& result) override { take(result.displacement); }

  std::function<void(std::span<const double>)> take;
};

}  // namespace

Snapshots::Snapshots(TrainingContext& context, Index most)
    : context_(context),
      engine_(context.backend),
      whole_(engine_, context.domain, context.domain.all_elements(), 1, DType::float64),
      vectors_(3 * context.domain.mesh.node_count(), most),
      energies_(most, most),
      held_products_(most, most),
      norms_(most) {
  for (Variable* nodal : {&displacement_, &change_, &product_}) {
    *nodal = engine_.variable("snapshot", Role::data, {1, context.domain.mesh.node_count(), 3}, DType::float64);
  }
  squared_norms_ = engine_.variable("squared norms", Role::data, {2, 1, 1}, DType::float64);
  multiply_ = engine_.record(
      "product", [&](Tape& tape) { tape.assign(product_, whole_.linear_product(tape.read(displacement_))); });
  measure_ = engine_.record("norms", [&](Tape& tape) {
    const Tensor u = tape.read(displacement_);
    tape.assign(squared_norms_, concatenate({whole_.squared_norm(u), whole_.squared_norm(u, tape.read(change_))}, 0));
  });
  context.bind(engine_);
  for (Index dof = 0; dof < vectors_.rows(); ++dof) {
    if (context.domain.fixed[dof] != 0) held_dofs_.push_back(dof);
  }
}

void Snapshots::solve(std::span<const std::vector<double>> points, double tolerance, ResultSink& sink) {
  const Problem& problem = context_.domain.problem;
  const Observer quiet{.stop_requested = context_.observer.stop_requested};
  const std::size_t step = problem.has_one_body() ? points.size() : 1;
  for (std::size_t first = 0; first < points.size(); first += step) {
    std::vector<Instance> instances;
    Case together;
    for (const std::vector<double>& point : points.subspan(first, step)) {
      together = case_within_ranges(problem, point);
      instances.push_back(Instance::of(problem, point));
    }
    if (step > 1) together = case_of(problem, std::move(instances));
    together.settings.fields = {"displacement"};
    SolvedCase solved(together, Formulation::energy);
    solved.check_voids();
    solved.check_loads();
    if (solved.get().mesh.elements != context_.domain.mesh.elements) {
      refuse_to_reduce(fmt::format("{}: the voids or the joints at {} are not those at the centre of the ranges",
                                   problem.base.name, problem.text_of(points[first])));
    }
    const Goal goal = context_.domain.is_linear() ? Goal{tolerance} : Goal{0, tolerance};
    const SolveReport report = solve_samples(solved.get(), {0, static_cast<Index>(step)}, goal, context_.backend,
                                             context_.budget, sink, quiet);
    if (report.failed_samples.empty()) continue;
    const FailedSample& failed = report.failed_samples[0];
    fail(Failure::computation, "{}: a point within the ranges ({}) has no solution, so narrow them. There, {}",
         problem.base.name, problem.text_of(points[first + failed.sample]), failed.cause);
  }
}

void Snapshots::take(std::span<const double> displacement, Index snapshot) {
  auto vector = vectors_.col(snapshot);
  vector = DenseVector::Map(displacement.data(), vector.size()) / context_.domain.units.displacement;
  displacement_.write(span_of(vector));
  engine_.run(measure_);
  norms_[snapshot] = std::sqrt(std::max(squared_norms_.item(), 0.0));
  if (norms_[snapshot] > 0) vector /= norms_[snapshot];

  DenseVector product(vector.size());
  displacement_.write(span_of(vector));
  engine_.run(multiply_);
  product_.read(span_of(product));
  const Index count = snapshot + 1;
  energies_.col(snapshot).head(count).noalias() = vectors_.leftCols(count).transpose() * product;
  for (Index other = 0; other < count; ++other) {
    double sum = 0;
    for (const Index dof : held_dofs_) sum += vector[dof] * vectors_(dof, other);
    held_products_(other, snapshot) = held_products_(snapshot, other) = sum;
    energies_(snapshot, other) = energies_(other, snapshot);
  }
}

void Snapshots::add(Index count) {
  PointScope centre(context_.domain.problem.centre());
  whole_.load(0, centre);
  const Index first = size();
  for (Index k = 0; k < count; ++k) points_.push_back(context_.random_point());
  Index next = first;
  DisplacementSink sink([&](std::span<const double> displacement) {
    take(displacement, next++);
    if (context_.observer.sample_done) context_.observer.sample_done(next, size() + 1);
  });
  solve(std::span(points_).subspan(first), snapshot_error_share * context_.tolerance, sink);
}

double Snapshots::seconds_to_solve() {
  constexpr Index count = 4;
  DisplacementSink sink([](std::span<const double>) {});
  const Stopwatch clock;
  solve(std::span(points_).first(count), context_.tolerance, sink);
  return clock.seconds() / count;
}

double Snapshots::error_of(const DenseVector& displacement, Index snapshot) {
  PointScope scope(points_[snapshot]);
  whole_.load(0, scope);
  const DenseVector exact = norms_[snapshot] * vectors_.col(snapshot), miss = displacement - exact;
  displacement_.write(span_of(exact));
  change_.write(span_of(miss));
  engine_.run(measure_);
  const std::vector<double> squares = squared_norms_.values();
  return squares[0] > 0 ? std::sqrt(std::abs(squares[1]) / squares[0]) : 0;
}

}  // namespace fempinn::detail
