#pragma once

#include <span>
#include <vector>

#include <fempinn/fem/body.hpp>

namespace fempinn::detail {

/// The matrices of a body's elements, of any cell, one after another. They are on the host, in float64, and for a
/// Young's modulus of one.
class ElementMatrices {
 public:
  /// The body is borrowed. With `laplacian` they are of the integral of grad u : grad v, and not of the stiffness.
  explicit ElementMatrices(const Body& body, bool laplacian = false) : body_(body), laplacian_(laplacian) {}

  /// Makes this element's the present matrix. It returns false if that was so already, since the element is a shifted
  /// copy of the last, as in a regular block. Such matrices agree to about twelve digits.
  bool load(Index element);

  int node_count() const { return count_; }
  /// [nodes, 3, 3]: the blocks of one node's row.
  const double* row(int node) const { return &blocks_[9 * node * count_]; }
  /// The row of a node's displacement along an axis is 3 node + axis.
  double operator()(int i, int j) const { return row(i / 3)[9 * (j / 3) + 3 * (i % 3) + j % 3]; }

 private:
  void integrate(Index element);

  const Body& body_;
  bool laplacian_;
  Index known_ = -1;
  int count_ = 0;
  std::vector<double> blocks_, gradients_;
};

}  // namespace fempinn::detail
