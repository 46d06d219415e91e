// All that a sampled model knows. docs/theory/reduced-models.md explains it.
#pragma once

#include <fempinn/parametric/sampled/domain.hpp>
#include <fempinn/parametric/stored_matrices.hpp>

namespace fempinn::detail {

/// A vector as a linear map of the gauges at some sites.
struct Interpolant {
  std::vector<Index> sites;
  DenseMatrix map;  ///< [values, sites]
};

/// The displacement is a sum of n modes, of which the first are the lifts, which carry the prescribed values. The
/// others are orthonormal in the energy of the linear body at the centre of the ranges, and come in the order of their
/// weight.
struct SampledBasis {
  DenseMatrix modes;       ///< [3 N, n]
  Interpolant prescribed;  ///< The coordinates of the lifts.
  /// For each of `load_terms`: its work on each mode, and then its part in each reaction. A divisor gives its total.
  std::vector<Interpolant> loads;

  /// The packed stiffness between the modes is `stiffness_terms` times some coefficients. A linear problem interpolates
  /// those, and at large deformation they are the `tangent_coefficients`.
  DenseMatrix stiffness_terms;
  Interpolant stiffness;

  // These are set only if the problem is not linear.
  std::vector<std::int32_t> elements;  ///< The internal forces are summed over these, in ascending order.
  DenseVector weights;                 ///< The weight of each of those elements.
  DenseVector start;                   ///< [n]: the snapshots' mean coordinates, for laws on the host.

  // These are set only at large deformation.
  std::vector<std::int32_t> regions;  ///< The region of each of `elements`, for the fitted tangent.
  DenseMatrix motions;                ///< [regions k, n]: from the coordinates to the k largest motions of each region.
  DenseVector network;                ///< The weights of the CoordinateNetwork, or empty.
  DenseVector scales;                 ///< [n]: the scales of the network's outputs.

  /// The estimate of the basis' own error is `tail_factor` times the part of an answer that lies in the last `tail`
  /// modes, but at least `least_error`.
  double tail_factor = 1, least_error = 0;

  Index size() const { return modes.cols(); }
  Index lifts() const { return prescribed.map.rows(); }
  Index free() const { return size() - lifts(); }
  Index tail() const { return divide_up<Index>(free(), 4); }

  Index region_count() const { return std::ranges::max(regions) + 1; }
  /// The sum of each region's moduli, times each monomial of its motions, up to the second degree.
  Index tangent_coefficient_count() const { return region_count() * packed_size(motions.rows() / region_count() + 1); }
  void tangent_coefficients(std::span<const double> young, const Eigen::Ref<const DenseVector>& coordinates,
                            Eigen::Ref<DenseVector> coefficients) const;
  /// A region's motions allow for two angles of bending, one of twist, and a stretch.
  static constexpr Index most_motions = 4;

  /// The error estimate, from the `tail` and `unsolved` of a ReducedSolution.
  double estimate(double tail_share, double unsolved) const {
    return std::hypot(std::max(tail_factor * tail_share, least_error), unsolved);
  }
};

/// The model of the conduction that gives another problem its temperature.
struct HeatModel {
  /// The model starts with no basis. It takes those outputs of the coupled problem that read the heat.
  explicit HeatModel(const Problem& coupled);
  HeatModel(const HeatModel&) = delete;

  Problem problem;
  Domain domain;
  SampledBasis basis;
};

void write_sampled_basis(const Hdf5Object& group, const SampledBasis& basis);
/// Refuses a basis whose sizes do not fit the domain.
SampledBasis read_sampled_basis(const Hdf5Object& group, const Domain& domain);

}  // namespace fempinn::detail
