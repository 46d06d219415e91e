#pragma once

#include <fempinn/parametric/sampled/law_part.hpp>
#include <fempinn/parametric/sampled/part.hpp>
#include <fempinn/parametric/sampled/training/context.hpp>

namespace fempinn::detail {

/// The finite-element solutions at fresh points, which are called snapshots, with their inner products.
class Snapshots {
 public:
  /// The context is borrowed.
  explicit Snapshots(TrainingContext& context);

  Index size() const { return std::ssize(points_); }
  const std::vector<double>& point(Index snapshot) const { return points_[snapshot]; }
  /// [3 N, size]. Each has been divided by its norm, unless that is zero: the energy norm at the centre of the ranges,
  /// or that of a LawPart at its own point.
  auto vectors() const { return vectors_.leftCols(size()); }
  auto norms() const { return norms_.head(size()); }
  /// The snapshots' products in the energy of the linear body at the centre, and their plain ones over the supports.
  auto energies() const { return energies_.topLeftCorner(size(), size()); }
  auto held_products() const { return held_products_.topLeftCorner(size(), size()); }

  /// A point with no solution ends the training.
  void add(Index count);
  /// The solver's time for one point, at the tolerance of the model.
  double seconds_to_solve();
  /// The error of a displacement at a snapshot's point, relative to the snapshot and in that point's own energy norm.
  double error_of(const DenseVector& displacement, Index snapshot);
  /// All elements at a snapshot's point, if the domain has laws on the host.
  LawPart& laws_at(Index snapshot);

 private:
  void measure(Index snapshot);

  TrainingContext& context_;
  Engine engine_;
  Part whole_;
  std::optional<LawPart> laws_;
  Variable displacement_, change_, product_, squared_norms_;
  Program multiply_, measure_;
  std::vector<Index> held_dofs_;
  std::vector<std::vector<double>> points_;
  DenseMatrix vectors_, energies_, held_products_;
  DenseVector norms_;
};

/// On any rank but 0: solves its share of each call of Snapshots::add, until rank 0 dismisses it.
void solve_snapshots_for_leader(TrainingContext& context);
void dismiss_other_ranks(Ranks& ranks);

}  // namespace fempinn::detail
