// The matrices of an eight-node hexahedron on the host, in float64, for a Young's modulus of one.
#pragma once

#include <array>

#include <fempinn/fem/body.hpp>
#include <fempinn/fem/isotropic.hpp>
#include <fempinn/linalg/lanes.hpp>
#include <fempinn/mesh/cells/trilinear.hpp>

namespace fempinn::detail {

/// [24, 24] and symmetric. The row of a corner's displacement along an axis is 3 corner + axis.
using ElementMatrix = std::array<double, 576>;

ElementMatrix element_stiffness(const Mesh& mesh, Index element, double poisson, const ElementRule& rule);

/// The integral of grad u : grad v, which is the vector Laplacian.
ElementMatrix element_laplacian(const Mesh& mesh, Index element, int gauss_order);

/// Up to four hexahedra, whose matrices take no longer together than one does alone. Each has a lane of a SIMD vector,
/// so its numbers do not depend on the others.
///
///     clear  ->  add  ->  find_stiffnesses or find_compliances  ->  read each lane
class alignas(32) Hex8Pack {
 public:
  static constexpr int lanes = 4;

  void clear() { count_ = 0; }
  int size() const { return count_; }
  void add(const Mesh& mesh, Index element, double poisson);
  /// Negative for an element that is not in the pack.
  int lane_of(Index element) const;

  /// The rule's kind is that of all the elements.
  void find_stiffnesses(const ElementRule& rule);
  /// [8, 8, 3, 3]: the block of each pair of corners.
  void read_stiffness(int lane, double* blocks) const;

  void find_compliances(int gauss_order);
  /// The inverse of the stiffness of the nine incompatible modes: its lower triangle, row by row.
  void read_compliance(int lane, double* lower) const;

 private:
  Octet<Vec3<FourDoubles>> shapes_;
  Isotropic<FourDoubles> materials_;
  /// The lower triangle, row by row, for the eight corners and then the three incompatible modes.
  FourDoubles lower_[33 * 34 / 2];
  std::array<Index, lanes> elements_;
  int count_ = 0;
};

}  // namespace fempinn::detail
