#include <fempinn/parametric/sampled/training/decomposition.hpp>

#include <algorithm>
#include <cmath>

#include <fempinn/parametric/reduced_model.hpp>

namespace fempinn::detail {
namespace {

constexpr Index least_snapshots = 12, most_tested = 40;
/// An eigenvalue under this share of the trace is taken for rounding.
constexpr double rounding_eigenvalue = 1e-13;

/// All that the snapshots' inner products tell.
class Components {
 public:
  explicit Components(const Snapshots& snapshots)
      : tested_(snapshots.size() - std::min(most_tested, snapshots.size() / 3)) {
    const Index all = snapshots.size();
    const DenseMatrix held = snapshots.held_products().topRows(tested_);
    const Spectrum supports = spectrum_of(held.leftCols(tested_), rounding_eigenvalue * held.trace());
    const double root = std::sqrt(tested_);
    lift_mixtures_ = supports.vectors / root;
    lift_coordinates_ = root * supports.values.cwiseInverse().asDiagonal() * (supports.vectors.transpose() * held);
    rest_ = DenseMatrix::Identity(all, all);
    rest_.topRows(tested_).noalias() -= lift_mixtures_ * lift_coordinates_;

    const DenseMatrix energies = rest_.transpose() * (snapshots.energies() * rest_);
    const Spectrum free =
        spectrum_of(energies.topLeftCorner(tested_, tested_), rounding_eigenvalue * snapshots.energies().trace());
    free_mixtures_ = free.vectors * free.values.cwiseSqrt().cwiseInverse().asDiagonal();
    free_coordinates_ = free_mixtures_.transpose() * energies.topRows(tested_);
    squared_norms_ = energies.diagonal();
  }

  Index rank() const { return free_coordinates_.rows(); }
  Index lifts() const { return lift_coordinates_.rows(); }
  bool is_low_in_rank() const { return 2 * rank() < tested_; }

  /// The second largest error among the tested snapshots, with so many free modes.
  double error(Index modes) const {
    std::vector<double> squares;
    for (Index k = tested_; k < squared_norms_.size(); ++k) {
      squares.push_back(squared_norms_[k] - free_coordinates_.col(k).head(modes).squaredNorm());
    }
    std::ranges::sort(squares, std::greater());
    return std::sqrt(std::max(squares[1], 0.0));
  }

  Decomposition finish(const Domain& domain, const Snapshots& snapshots, Index free) const {
    Decomposition result{DenseMatrix(snapshots.vectors().rows(), lifts() + free), lifts(), tested_,
                         DenseMatrix(lifts() + free, snapshots.size())};
    result.modes.leftCols(lifts()).noalias() = snapshots.vectors().leftCols(tested_) * lift_mixtures_;
    result.modes.rightCols(free).noalias() =
        snapshots.vectors() * (rest_.leftCols(tested_) * free_mixtures_.leftCols(free));
    for (Index dof = 0; dof < result.modes.rows(); ++dof) {
      if (domain.fixed[dof] != 0) result.modes.row(dof).tail(free).setZero();
    }
    result.coordinates.topRows(lifts()) = lift_coordinates_;
    result.coordinates.bottomRows(free) = free_coordinates_.topRows(free);
    result.shares = result.coordinates.rowwise().norm() / std::sqrt(snapshots.size());
    result.coordinates *= snapshots.norms().asDiagonal();
    return result;
  }

 private:
  Index tested_;
  /// A mixture is the weights of the snapshots in a mode. Those of the free modes are of what the lifts leave, whose
  /// own mixtures are `rest_`.
  DenseMatrix lift_mixtures_, lift_coordinates_, rest_, free_mixtures_, free_coordinates_;
  DenseVector squared_norms_;
};

}  // namespace

Decomposition decompose(TrainingContext& context, Snapshots& snapshots, double aim) {
  const Index most_modes = context.plan.most_modes;
  const double end = (context.domain.is_large() ? 0.5 : 0.7) * context.time_limit();
  if (snapshots.size() == 0) snapshots.add(least_snapshots);
  for (;;) {
    const Components components(snapshots);
    const Index usable = std::min(components.rank(), most_modes), count = snapshots.size();
    const auto suffices = [&](Index modes) { return components.error(modes) <= aim; };
    const bool is_good =
        count >= 3 * least_snapshots && suffices(components.is_low_in_rank() ? usable : 3 * usable / 4);
    const double now = context.clock.seconds(), affordable = (end - now) / now * static_cast<double>(count);
    const Index wanted = std::min(std::max(least_snapshots, count / 5), most_snapshots_for(most_modes) - count);
    if (!is_good && wanted > 0 && affordable >= 1) {
      snapshots.add(static_cast<Index>(std::min(static_cast<double>(wanted), affordable)));
      continue;
    }
    if (components.lifts() + usable == 0)
      refuse_to_reduce(context.domain.problem.base.name + ": nothing loads the body");
    Index needed = 0;
    while (needed < usable && !suffices(needed)) ++needed;
    Decomposition found = components.finish(context.domain, snapshots, std::min(usable, 4 * needed / 3 + 4));
    found.is_at_limit = !is_good;
    return found;
  }
}

}  // namespace fempinn::detail
