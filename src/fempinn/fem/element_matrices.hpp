#pragma once

#include <span>
#include <vector>

#include <fempinn/fem/body.hpp>

namespace fempinn::detail {

/// The matrix of one element, of any cell. It is on the host, in float64, and for a Young's modulus of one.
class UnitStiffness {
 public:
  /// With `laplacian` it is of the integral of grad u : grad v, and not of the stiffness.
  explicit UnitStiffness(bool laplacian = false) : laplacian_(laplacian) {}

  /// It allocates only for a larger cell than it has met.
  void compute(const Mesh& mesh, Index element, const ElementRule& rule, double poisson);

  int node_count() const { return count_; }
  /// [nodes, 3, 3]: the blocks of one node's row.
  const double* row(int node) const { return &blocks_[9 * node * count_]; }
  /// The row of a node's displacement along an axis is 3 node + axis.
  double operator()(int i, int j) const { return row(i / 3)[9 * (j / 3) + 3 * (i % 3) + j % 3]; }

 private:
  void integrate(const Mesh& mesh, Index element, const ElementRule& rule, double poisson);

  bool laplacian_;
  int count_ = 0;
  std::vector<double> blocks_, gradients_;
};

/// Those of a body's elements, one after another.
class ElementMatrices : public UnitStiffness {
 public:
  /// The body is borrowed.
  explicit ElementMatrices(const Body& body, bool laplacian = false) : UnitStiffness(laplacian), body_(body) {}

  /// Makes this element's the present matrix. It returns false if that was so already, since the element is a shifted
  /// copy of the last, as in a regular block. Such matrices agree to about twelve digits.
  bool load(Index element);

 private:
  const Body& body_;
  Index known_ = -1;
};

}  // namespace fempinn::detail
