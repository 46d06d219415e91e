#pragma once

#include <optional>

#include <fempinn/fem/constraints/constrained_motions.hpp>
#include <fempinn/solve/bound/flux_paths.hpp>
#include <fempinn/solve/bound/load_paths.hpp>

namespace fempinn::detail {

/// Bounds the root of f . inv(K) f by statics, for any linear law and any constraints. Constraints only stiffen a body,
/// so it goes without them, once their forces have brought each part into equilibrium.
class RemainderBound {
 public:
  RemainderBound(const Body& body, const Elimination& elimination, int threads) {
    std::vector<std::uint8_t> fixed(elimination.free().size());
    for (Index dof = 0; dof < std::ssize(fixed); ++dof) fixed[dof] = elimination.is_held(dof) ? 1 : 0;
    if (!elimination.dependents().empty()) {
      motions_.emplace(body.mesh(), elimination, body.law());
      for (const Index pin : motions_->pins_without_constraints()) fixed[pin] = 1;
    }
    if (body.law().unknown == Unknown::scalar) {
      fluxes_.emplace(body, fixed, threads);
    } else {
      loads_.emplace(body, fixed, threads);
    }
  }

  /// Lays the paths through the stiffest elements that these moduli [E] offer.
  void route(std::span<const double> young) { fluxes_ ? fluxes_->route(young) : loads_->route(young); }

  /// Frees most of what only `route` needs.
  void finish() {
    if (loads_) loads_->finish();
  }

  /// Returns the bound for forces [N, 3], which it may change, and any moduli [E].
  double operator()(std::span<double> forces, std::span<const double> young) {
    if (motions_ && !motions_->pins().empty()) return INFINITY;
    if (motions_) motions_->balance(forces);
    return fluxes_ ? fluxes_->bound(forces, young) : loads_->bound(forces, young);
  }

 private:
  std::optional<ConstrainedMotions> motions_;
  std::optional<FluxPaths> fluxes_;
  std::optional<LoadPaths> loads_;
};

}  // namespace fempinn::detail
