#pragma once

#include <fempinn/fem/stiffness_diagonal.hpp>
#include <fempinn/surrogates/energy/corrector.hpp>
#include <fempinn/surrogates/nodal_network.hpp>
#include <fempinn/surrogates/reference_body.hpp>

namespace fempinn::detail {

/// A batch of problems K(young) u = forces, in scaled units.
struct Loading {
  Tensor young;       ///< [B, E]
  Tensor forces;      ///< [B, N, 3]
  Tensor prescribed;  ///< [B, N, 3], zero where there is no support; empty if it is zero everywhere.
  Tensor pressure;    ///< [B, F], at large deformation; empty if no face is pressed.
};

struct Estimate {
  Tensor displacement;  ///< [B, N, 3]
  /// [B, 1, 1] in float64: the potential energy, over u0 . K0 u0 + f . inv(K0) f to make it of order one.
  Tensor energy;
  /// [B, 1, 1] in float64, of use only for its gradient: that of the energy after each stage, over a measure of the
  /// squared error that the stage leaves. So each sample and stage gains by the share of its error that it loses.
  Tensor weighted_energy;
  /// [B, 1, 1] in float64: the root of that measure after the last stage, on the scale of `energy`.
  Tensor residual;
};

enum class Networks { on, off };

/// a / b for a positive b, and zero where a sample has nothing left to correct.
Tensor quotient(const Tensor& a, const Tensor& b);

/// The method of the `energy` formulation: a few steps towards the displacement, each corrected by the network.
class Stages {
 public:
  /// What a network of the user's own sees at each node: the three components of a Jacobi step, the logarithm of the
  /// moduli over the reference's, and the share of the node's axes that are not free.
  static constexpr Index own_features = 5;

  /// What every stage of one batch shares.
  struct Step {
    /// Gives the direction of a step, from a residual and inv(K0) times it.
    std::function<Tensor(const Tensor& residual, const Tensor& response)> direction;
    Tensor inverse_diagonal;

    /// A stage's part of Estimate::weighted_energy, from the energy's slope and the residual that the stage leaves.
    Tensor weighted(const Tensor& slope, const Tensor& residual, const Tensor& unit) const;
    /// Gives Estimate::residual.
    Tensor size_of(const Tensor& residual, const Tensor& unit) const;
  };

  Stages(const ModelContext& context, const ReferenceBody& reference);
  Estimate operator()(const Loading& loading, Networks networks = Networks::on) const;
  Step step(const Tensor& young, Networks networks) const;

 private:
  Step own_step(const Tensor& young, const Tensor& pattern, const Tensor& inverse_diagonal, Networks networks) const;

  const ReferenceBody& reference_;
  int count_;
  std::unique_ptr<Corrector> corrector_;  ///< Either this or `own_network_` is set.
  std::optional<NodalNetwork> own_network_;
  StiffnessDiagonal diagonal_;
  Variable support_;  ///< [1, E]: twice the share of each element's degrees of freedom that are prescribed.
};

}  // namespace fempinn::detail
