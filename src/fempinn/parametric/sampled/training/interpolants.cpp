#include <fempinn/parametric/sampled/training/interpolants.hpp>

#include <algorithm>
#include <cmath>

#include <Eigen/QR>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/sorted_set.hpp>
#include <fempinn/parametric/sampled/gauges.hpp>
#include <fempinn/parametric/sampled/projected_stiffness.hpp>
#include <fempinn/train/checkpoints.hpp>

namespace fempinn::detail {
namespace {

/// The errors that are allowed, as shares of the model's tolerance: in the gauges of a load, in those of the stiffness,
/// where bending magnifies them, and in the forces that the stiffness gives.
constexpr double load_error_share = 0.01, gauge_error_share = 1e-3, stiffness_error_share = 0.03;
constexpr Index least_gauged_points = 96, most_gauged_points = 1536, most_candidate_sites = 12'000;

Index most_sites(const TrainingContext& context) {
  return std::min(most_candidate_sites, context.scratch_values() / (12 * least_gauged_points));
}

/// Keeps a random choice of so many.
template <class Value>
std::vector<Value> some_of(std::vector<Value> values, Index count, Random& random) {
  count = std::min(count, std::ssize(values));
  for (Index k = 0; k < count; ++k) std::swap(values[k], values[k + random.below(std::ssize(values) - k)]);
  values.resize(count);
  return sorted_set(std::move(values));
}

DenseMatrix with_unit_columns(DenseMatrix matrix) {
  for (auto column : matrix.colwise()) column.stableNormalize();
  return matrix;
}

/// The gauges at some candidate sites, read at fresh points until those outnumber the independent gauges three times.
class GaugeSurvey {
 public:
  /// With `is_balanced`, all gauges count alike, whatever their sizes.
  GaugeSurvey(TrainingContext& context, Gauges& gauges, std::vector<Index> candidates, double tolerance,
              bool is_balanced, Index most_rank = most_gauged_points)
      : context_(context) {
    DenseMatrix all(std::ssize(candidates), 0);
    std::vector<Index> rows;
    DenseVector scales = DenseVector::Ones(all.rows());
    const Index most_points =
        std::clamp(context.scratch_values() / (3 * all.rows() + 1), least_gauged_points, most_gauged_points);
    for (Index count = least_gauged_points;
         count <= most_points && 3 * std::ssize(rows) >= all.cols() && all.rows() > 0; count *= 2) {
      read(gauges, count, all);
      if (is_balanced) scales = all.rowwise().norm().cwiseInverse();
      rows = sorted_set(pivot_rows(with_unit_columns(scales.asDiagonal() * all), tolerance,
                                   std::min(most_rank, divide_up<Index>(count, 3))));
    }
    for (const Index row : rows) sites_.push_back(candidates[row]);
    scales_ = scales(rows);
    readings_ = all(rows, Eigen::all);
  }

  /// [sites, points]
  const DenseMatrix& readings() const { return readings_; }

  /// The least-squares fit at the points that tell the gauges apart best, and at half as many more.
  Interpolant fit(Index size, FunctionRef<DenseVector(const std::vector<double>& point)> values_at) const {
    const Index rank = std::ssize(sites_);
    const DenseMatrix scaled = scales_.asDiagonal() * readings_, unit = with_unit_columns(scaled);
    std::vector<Index> chosen = pivot_rows(unit.transpose(), 0, rank);
    for (Index k = 0; k < rank / 2; ++k) chosen.push_back(k);
    chosen = sorted_set(std::move(chosen));
    const DenseMatrix inverse = right_inverse(unit(Eigen::all, chosen)) * scales_.asDiagonal();
    DenseMatrix map = DenseMatrix::Zero(size, rank);
    for (Index k = 0; k < std::ssize(chosen); ++k) {
      stop_if_requested(context_.observer);
      const double norm = scaled.col(chosen[k]).stableNorm();
      if (norm > 0) map.noalias() += values_at(points_[chosen[k]]) * (inverse.row(k) / norm);
    }
    return {sites_, map};
  }

 private:
  void read(Gauges& gauges, Index count, DenseMatrix& all) {
    const Problem& problem = context_.domain.problem;
    all.conservativeResize(Eigen::NoChange, count);
    for (Index k = std::ssize(points_); k < count; ++k) {
      stop_if_requested(context_.observer);
      PointScope scope(points_.emplace_back(context_.random_point()));
      if (gauges.read(scope, all.col(k))) continue;
      case_within_ranges(problem, points_[k]);
      refuse("{}: a modulus is zero, or a load is not finite, at {}", problem.base.name, problem.text_of(points_[k]));
    }
  }

  TrainingContext& context_;
  std::vector<std::vector<double>> points_;
  std::vector<Index> sites_;
  DenseVector scales_;
  DenseMatrix readings_;
};

/// Some elements of each material, and some of those that each parameter changes, so that no small region is missed.
std::vector<Index> stiffness_candidates(TrainingContext& context) {
  constexpr Index per_group = 300;
  const Domain& domain = context.domain;
  Submesh whole(domain, domain.all_elements());
  const auto traits_at = [&](const std::vector<double>& point) {
    PointScope scope(point);
    whole.move_to(scope);
    DenseMatrix traits(5, domain.mesh.element_count());
    for (Index element = 0; element < traits.cols(); ++element) {
      const ElementNodes nodes(whole.shaped(), element);
      double extent = 0;
      for (int k = 1; k < nodes.cell().node_count(); ++k) extent += norm(nodes.offset(k));
      const auto blend = [&](std::span<const double> values, Index width) {
        double sum = 1e-100;
        for (Index k = 0; k < width && !values.empty(); ++k) sum += std::sqrt(k + 2) * values[width * element + k];
        return sum;
      };
      traits.col(element) << extent, whole.young()[element], 2 + whole.poisson()[element],
          blend(whole.law().anisotropy, tensor_entries), blend(whole.law().film, element_sides);
    }
    return traits;
  };
  std::vector<Index> elements;
  const auto add_some = [&](const auto& is_in_group) {
    std::vector<Index> group;
    for (Index element = 0; element < domain.mesh.element_count(); ++element) {
      if (is_in_group(element)) group.push_back(element);
    }
    std::ranges::copy(some_of(std::move(group), per_group, context.random), std::back_inserter(elements));
  };
  for (Index k = 0; k < std::ssize(domain.problem.materials); ++k)
    add_some([&](Index element) { return domain.materials[element] == k; });
  const std::vector<double> point = uniform_point(domain.problem, context.random);
  const DenseMatrix usual = traits_at(point);
  for (std::size_t k = 0; k < point.size(); ++k) {
    for (const double end : {0, 1}) {
      std::vector<double> other = point;
      other[k] = domain.problem.parameters[k].at(end);
      const DenseMatrix change = (traits_at(other) - usual).cwiseQuotient(usual);
      add_some([&](Index element) { return change.col(element).norm() > 1e-9; });
    }
  }
  elements = some_of(sorted_set(std::move(elements)), most_sites(context) / 2, context.random);
  const Index each = std::clamp<Index>(most_sites(context) / 3 / std::ssize(elements), 2, sites_per_element);
  std::vector<Index> sites;
  for (const Index element : elements) {
    for (Index k = 0; k < each; ++k) sites.push_back(sites_per_element * element + k);
  }
  return sites;
}

/// The least, over the elements and some points, of the modulus over that at the centre of the ranges.
double softest_share(TrainingContext& context, std::span<const Index> sites) {
  Submesh part(context.domain, elements_of_sites(sites));
  const std::vector<double> centre = part.young();
  double least = 1;
  for (int trial = 0; trial < 32; ++trial) {
    PointScope scope(context.random_point());
    if (!part.move_to(scope)) continue;
    for (std::size_t k = 0; k < centre.size(); ++k) least = std::min(least, part.young()[k] / centre[k]);
  }
  return least;
}

}  // namespace

std::vector<Index> pivot_rows(DenseMatrix matrix, double tolerance, Index most) {
  std::vector<Index> rows;
  while (std::ssize(rows) < most && matrix.size() > 0 && matrix.colwise().norm().maxCoeff() > tolerance) {
    DenseVector squares = DenseVector::Zero(matrix.rows());
    for (const auto column : matrix.colwise()) squares += column.cwiseAbs2();
    squares.maxCoeff(&rows.emplace_back());
    const DenseVector direction = matrix.row(rows.back()).normalized(), parts = matrix * direction;
    matrix.noalias() -= parts * direction.transpose();
  }
  return rows;
}

void interpolate_supports(const Domain& domain, Index lifts, SampledBasis& basis) {
  const Problem& problem = domain.problem;
  std::vector<Index> sites, dofs;
  for (Index k = 0; k < std::ssize(problem.supports); ++k) {
    for (const Index dof : problem.supports[k].dofs) {
      sites.push_back(k * std::ssize(problem.base.mesh.nodes) + dof);
      dofs.push_back(domain.solved_dof(dof));
    }
  }
  const DenseMatrix held = basis.modes(dofs, Eigen::seqN(0, lifts));
  const std::vector<Index> rows = pivot_rows(with_unit_columns(held), 0, lifts);
  for (const Index row : rows) basis.prescribed.sites.push_back(sites[row]);
  basis.prescribed.map = right_inverse(held(rows, Eigen::all)) / domain.units.displacement;
}

void interpolate_loads(TrainingContext& context, SampledBasis& basis) {
  const Domain& domain = context.domain;
  Submesh whole(domain, domain.all_elements());
  for (const LoadTerm& term : load_terms(domain)) {
    const std::vector<Index> candidates = some_of(load_sites(domain, term.rule), most_sites(context), context.random);
    const GaugeSurvey survey(context, *load_gauges(domain, term.rule, candidates), candidates,
                             load_error_share * context.tolerance, false);
    const Index size = term.is_divisor ? 1 : basis.size() + std::ssize(domain.reaction_dofs);
    basis.loads.push_back(survey.fit(size, [&](const std::vector<double>& point) -> DenseVector {
      PointScope scope(point);
      whole.move_to(scope);
      const NodalLoads loads = integrate_load(term.rule, point, whole.as_read(), whole.shaped());
      const auto forces = DenseVector::Map(loads.forces().data(), basis.modes.rows());
      if (term.is_divisor) return DenseVector::Constant(1, forces.sum());
      DenseVector values = DenseVector::Zero(size);
      values.head(basis.size()).noalias() = basis.modes.transpose() * forces;
      for (const auto& [reaction, dof, weight] : domain.reaction_shares)
        values[basis.size() + reaction] += weight * forces[dof];
      return values / domain.units.force();
    }));
  }
}

void interpolate_stiffness(TrainingContext& context, const DenseVector& shares, SampledBasis& basis) {
  const std::vector<Index> candidates = stiffness_candidates(context);
  const double allowed = context.tolerance * softest_share(context, candidates);
  const GaugeSurvey survey(context, *stiffness_gauges(context.domain, candidates), candidates,
                           std::max(gauge_error_share * allowed, 1e-11), true,
                           50 + context.scratch_values() / (4 * packed_size(basis.size())));
  Engine engine(context.backend);
  ProjectedStiffness exact(engine, context.domain, basis, DType::float64);
  context.bind(engine);
  const Index size = packed_size(basis.size());
  const Interpolant whole = survey.fit(size, [&](const std::vector<double>& point) {
    PointScope scope(point);
    DenseVector packed(size);
    pack(exact.compute(scope, DenseVector::Zero(basis.size())), packed);
    return packed;
  });

  // The modes see far fewer kinds of change than the gauges do. An entry counts by the coordinates that it multiplies.
  DenseVector weights(size);
  const DenseMatrix by_column = shares.cwiseMax(context.tolerance).replicate(1, basis.size());
  pack(by_column.cwiseMax(by_column.transpose()), weights);
  const DenseMatrix weighted = weights.asDiagonal() * whole.map;
  const Eigen::HouseholderQR<DenseMatrix> readings(survey.readings().transpose() / std::sqrt(survey.readings().cols()));
  const DenseMatrix root = readings.matrixQR().topRows(whole.map.cols()).triangularView<Eigen::Upper>();
  const DenseMatrix spread = weighted * root.transpose(), products = spread.transpose() * spread;
  const Spectrum kinds =
      spectrum_of(products, std::max(std::pow(stiffness_error_share * allowed, 2), 1e-14 * products.trace()));
  const DenseMatrix directions = spread * (kinds.vectors * kinds.values.cwiseSqrt().cwiseInverse().asDiagonal());
  basis.stiffness = {whole.sites,
                     right_inverse(directions.transpose() * directions) * (directions.transpose() * weighted)};
  basis.stiffness_terms = weights.cwiseInverse().asDiagonal() * directions;
}

}  // namespace fempinn::detail
