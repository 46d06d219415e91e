#pragma once

#include <fempinn/fem/body.hpp>
#include <fempinn/linalg/sparse.hpp>

namespace fempinn::detail {

/// The diagonal of a body's stiffness as its moduli vary about a reference, for Jacobi sweeps.
class StiffnessDiagonal {
 public:
  /// `young` [E] is the reference. It is borrowed until the body's engine binds.
  StiffnessDiagonal(const Body& body, std::span<const double> young, DType dtype);

  /// [B, N, 3] for moduli `ratio` [B, E] times the reference's. Each node's sum over its three axes is exact, and its
  /// division among them is the reference's, which takes a third of the memory that the exact one would.
  Tensor operator()(const Tensor& ratio) const;
  /// [B, E, C] to [B, N, C]: the mean over the elements at each node, weighted by the stiffness that they give it.
  Tensor average(const Tensor& field) const { return to_nodes_(field); }

 private:
  Variable reference_;
  SparseMap to_nodes_;
};

}  // namespace fempinn::detail
