#pragma once

#include <fempinn/nn/linear.hpp>
#include <fempinn/parametric/sampled/sampled_basis.hpp>

namespace fempinn::detail {

/// A perceptron from the parameters of a batch of points to the coordinates of the free modes.
class CoordinateNetwork {
 public:
  /// The problem is borrowed. The weights are the basis' own if it has any, and it has to last until the engine binds.
  CoordinateNetwork(Engine& engine, const Problem& problem, const SampledBasis& basis, Index batch, DType dtype);

  std::span<const Variable> weights() const { return weights_.all(); }
  DenseVector read_weights() const;

  /// Gives one place in the batch its point. It allocates nothing.
  void load(Index slot, std::span<const double> point);
  /// [B, n], with zeros for the lifts.
  Tensor operator()(Tape& tape) const;

 private:
  const Problem& problem_;
  Parameters weights_;
  std::vector<Linear> layers_;
  Variable inputs_, scales_;
  std::vector<double> shares_;
};

}  // namespace fempinn::detail
