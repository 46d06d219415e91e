#include <fempinn/parametric/sampled/training/snapshots.hpp>

#include <cmath>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/parametric/reduced_model.hpp>
#include <fempinn/solve/samples/case_solve.hpp>
#include <fempinn/train/mapping/solved_case.hpp>
#include <fempinn/train/mapping/stages.hpp>

namespace fempinn::detail {
namespace {

/// The error of a snapshot, as a share of the model's tolerance.
constexpr double snapshot_error_share = 0.03;

struct DisplacementSink final : ResultSink {
  std::span<double> room;

  void add_sample(const SampleResult& result) override {
    std::ranges::copy(result.displacement, room.begin());
    room = room.subspan(result.displacement.size());
  }
};

void check_voids_at(const Domain& domain, const Case& at_point, std::span<const double> point) {
  std::vector<double> young(at_point.young.size());
  at_point.young.read(0, young);
  for (Index element = 0; element < std::ssize(young); ++element) {
    if (young[element] > 0 || !domain.map.solves(element)) continue;
    refuse_to_reduce(fmt::format("{}: the modulus of element {} falls to zero within the ranges, at {}", at_point.name,
                                 at_point.mesh.element_name(element), domain.problem.text_of(point)));
  }
}

/// Fills `displacements` [points, 3 N]. Points that have one body are solved as one case.
void solve_at_points(TrainingContext& context, PointRows points, double tolerance, std::span<double> displacements) {
  const Problem& problem = context.domain.problem;
  const Observer quiet{.stop_requested = context.observer.stop_requested};
  DisplacementSink sink;
  sink.room = displacements;
  const Index step = problem.has_one_body() ? points.size() : 1;
  for (Index first = 0; first < points.size(); first += step) {
    std::vector<Instance> instances;
    Case together;
    for (Index row = first; row < first + step; ++row) {
      together = case_within_ranges(problem, points[row]);
      check_voids_at(context.domain, together, points[row]);
      instances.push_back(Instance::of(problem, points[row]));
    }
    if (step > 1) together = case_of(problem, std::move(instances));
    together.settings.fields = {"displacement"};
    if (together.heat) solve_heat_first(together, context.backend, quiet);
    SolvedCase solved(together, Formulation::energy);
    solved.check_loads();
    if (solved.get().mesh.elements != context.domain.mesh.elements) {
      refuse_to_reduce(fmt::format("{}: the voids or the joints at {} are not those at the centre of the ranges",
                                   problem.base.name, problem.text_of(points[first])));
    }
    // The solver's tolerance is relative to the whole strain, of which the elastic part may be small.
    const Goal goal = context.domain.is_large() ? Goal{0, tolerance}
                                                : Goal{context.domain.has_host_laws ? tolerance / 100 : tolerance};
    const SolveReport report =
        solve_samples(solved.get(), {0, step}, goal, context.backend, context.budget, sink, quiet);
    if (report.failed_samples.empty()) continue;
    const FailedSample& failed = report.failed_samples[0];
    fail(Failure::computation, "{}: a point within the ranges ({}) has no solution, so narrow them. There, {}",
         problem.base.name, problem.text_of(points[first + failed.sample]), failed.cause);
  }
}

/// Each rank solves a run of the points, and rank 0 collects them.
void solve_among_ranks(TrainingContext& context, std::span<const double> values, std::span<double> displacements) {
  Ranks& ranks = context.ranks;
  const PointRows points{values, std::ssize(context.domain.problem.parameters)};
  const Index dofs = 3 * context.domain.mesh.node_count();
  const PointRows own = points.share(ranks.rank(), ranks.count());
  std::vector<double> sent(ranks.leads() ? 0 : own.size() * dofs);
  solve_at_points(context, own, snapshot_error_share * context.tolerance, ranks.leads() ? displacements : sent);
  if (!ranks.leads()) return ranks.send(std::as_bytes(std::span(sent)));
  for (int rank = 1; rank < ranks.count(); ++rank) {
    const PointRows theirs = points.share(rank, ranks.count());
    ranks.receive(rank, std::as_writable_bytes(displacements.subspan(theirs.first * dofs, theirs.size() * dofs)));
  }
}

}  // namespace

Snapshots::Snapshots(TrainingContext& context)
    : context_(context),
      engine_(context.backend),
      whole_(engine_, context.domain, context.domain.all_elements(), 1, DType::float64),
      vectors_(3 * context.domain.mesh.node_count(), most_snapshots_for(context.plan.most_modes)),
      energies_(vectors_.cols(), vectors_.cols()),
      held_products_(vectors_.cols(), vectors_.cols()),
      norms_(vectors_.cols()) {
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

LawPart& Snapshots::laws_at(Index snapshot) {
  const Domain& domain = context_.domain;
  if (!laws_) laws_.emplace(domain, domain.all_elements(), context_.settings().threads);
  PointScope scope(points_[snapshot]);
  if (!laws_->load(scope)) {
    refuse_to_reduce(fmt::format("{}: a material or the temperature has no meaning at {}", domain.problem.base.name,
                                 domain.problem.text_of(points_[snapshot])));
  }
  return *laws_;
}

void Snapshots::measure(Index snapshot) {
  auto vector = vectors_.col(snapshot);
  vector /= context_.domain.units.displacement;
  displacement_.write(span_of(vector));
  engine_.run(measure_);
  norms_[snapshot] = std::sqrt(std::max(squared_norms_.item(), 0.0));
  if (context_.domain.has_host_laws) {
    laws_at(snapshot).evaluate(vector);
    norms_[snapshot] = laws_->norm({}, norms_[snapshot]);
  }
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
  std::vector<double> values;
  for (Index k = 0; k < count; ++k)
    std::ranges::copy(points_.emplace_back(context_.random_point()), std::back_inserter(values));
  const std::span displacements = span_of(vectors_.middleCols(first, count));
  context_.journal.recall_or_solve({values, {&context_.tolerance, 1}}, displacements, [&] {
    context_.ranks.share(values);
    solve_among_ranks(context_, values, displacements);
  });
  for (Index snapshot = first; snapshot < size(); ++snapshot) measure(snapshot);
  if (context_.observer.sample_done) context_.observer.sample_done(size(), vectors_.cols());
}

double Snapshots::seconds_to_solve() {
  constexpr Index count = 6;
  std::vector<double> values, displacements(count * vectors_.rows());
  for (Index k = 0; k < count; ++k)
    std::ranges::copy(uniform_point(context_.domain.problem, context_.random), std::back_inserter(values));
  const Stopwatch clock;
  solve_at_points(context_, {values, std::ssize(values) / count}, context_.tolerance, displacements);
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
  const double norm = laws_ ? norms_[snapshot] : std::sqrt(squares[0]);
  return norm > 0 ? std::sqrt(std::abs(squares[1])) / norm : 0;
}

void solve_snapshots_for_leader(TrainingContext& context) {
  std::vector<double> values;
  for (context.ranks.share(values); !values.empty(); context.ranks.share(values))
    solve_among_ranks(context, values, {});
}

void dismiss_other_ranks(Ranks& ranks) {
  std::vector<double> none;
  ranks.share(none);
}

}  // namespace fempinn::detail
