#pragma once

#include <fempinn/parametric/sampled/gauges.hpp>
#include <fempinn/parametric/sampled/sampled_basis.hpp>

namespace fempinn::detail {

/// Reads an interpolant's gauges, and gives its vector. It allocates only on its first call.
class Interpolation {
 public:
  /// The interpolant is borrowed.
  Interpolation(const Interpolant& interpolant, std::unique_ptr<Gauges> gauges)
      : map_(interpolant.map), gauges_(std::move(gauges)), readings_(map_.cols()) {}

  /// It returns false at a point that has no meaning.
  bool evaluate(PointScope& scope);
  const DenseVector& values() const { return values_; }

 private:
  const DenseMatrix& map_;
  std::unique_ptr<Gauges> gauges_;
  DenseVector readings_, values_;
};

/// The prescribed displacements and the loads at a point, in terms of the modes.
class ReducedLoads {
 public:
  /// Both are borrowed.
  ReducedLoads(const Domain& domain, const SampledBasis& basis);

  /// Sets the lifts' coordinates and zeros for the others, and `forces` [n + reactions] as SampledBasis::loads has
  /// them.
  bool evaluate(PointScope& scope, Eigen::Ref<DenseVector> coordinates, Eigen::Ref<DenseVector> forces);

 private:
  std::vector<LoadTerm> terms_;
  std::vector<Interpolation> loads_;
  Interpolation prescribed_;
};

}  // namespace fempinn::detail
