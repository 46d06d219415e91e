#pragma once

#include <fempinn/parametric/sampled/coordinate_solver.hpp>
#include <fempinn/parametric/sampled/submesh.hpp>
#include <fempinn/physics/small_strain/continuum.hpp>

namespace fempinn::detail {

/// A submesh under laws that are evaluated on the host, with its temperatures. It takes and gives vectors [3 nodes] in
/// the domain's units, and allocates only on its first calls.
class LawPart {
 public:
  /// The domain is borrowed.
  LawPart(const Domain& domain, std::vector<std::int32_t> elements, int threads = 1);
  LawPart(const LawPart&) = delete;

  const Submesh& submesh() const { return submesh_; }
  /// Restricts the domain's modes [3 N, n] to the submesh, as [n, 3 nodes].
  DenseMatrix own_modes(const DenseMatrix& modes) const;

  /// Returns false at a point that has no meaning. It answers the domain's heat model itself, unless given the answer.
  bool load(PointScope& scope, const ReducedSolution* heat = nullptr);
  const ReducedSolution* heat() const { return heat_; }

  /// The internal forces. All that follows is at these unknowns.
  const DenseVector& evaluate(const Eigen::Ref<const DenseVector>& unknowns);
  /// The work of an element's forces on some motions, whose rows are those of `own_modes`, times a weight.
  void add_work(Index element, double weight, const DenseMatrix& motions, Eigen::Ref<DenseVector> work) const;
  /// The same for its tangent between those motions, of which only the lower triangle is meant.
  void add_stiffness(Index element, double weight, const DenseMatrix& motions, DenseMatrix& stiffness);
  /// The stresses and energies, in the problem's own units.
  const Continuum::Fields& fields();
  /// What errors are relative to: the energy norm of the elastic strain, which a thermal expansion may far exceed.
  /// `whole_norm` is that of the whole strain, and gives a body that has no stress a scale. `weights` may be empty.
  double norm(const DenseVector& weights, double whole_norm);

 private:
  Index dof_of(Index element, Index place) const;

  const Domain& domain_;
  Submesh submesh_;
  Continuum continuum_;
  ElementHistory history_;
  Continuum::Workspace workspace_;
  Continuum::Fields fields_;
  std::unique_ptr<CoordinateSolver> heat_solver_;
  const ReducedSolution* heat_ = nullptr;
  DenseMatrix heat_modes_;  ///< [modes of the heat, the user's nodes among its own]
  DenseVector temperature_, unknowns_, forces_;
  DenseMatrix gathered_, products_;
};

}  // namespace fempinn::detail
