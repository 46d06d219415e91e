#pragma once

#include <fempinn/fem/lattice/lattice_map.hpp>
#include <fempinn/nn/gated_unet.hpp>
#include <fempinn/train/formulation.hpp>

namespace fempinn::detail {

/// The network of the `energy` formulation, which all stages share. Untrained, all that it gives is zero.
///
/// The right correction is linear in the stress and nonlinear only in the moduli, and the default network is built so.
/// Layers on the elements themselves, before and after the lattice, keep the detail that a lattice blurs.
class Corrector {
 public:
  /// The number of Jacobi sweeps whose weights the network gives.
  static constexpr int sweeps = 4;

  /// All that depends on the moduli alone.
  struct Conditioning {
    Tensor compliance;   ///< [B, E]: the relative change to each element's compliance.
    Tensor relaxations;  ///< [B, E, sweeps]
    Tensor entry, exit;  ///< [B, E, channels]: gates.
    GatedUnet::Gates lattice;
  };

  Corrector(const ModelContext& context, const Mesh& mesh);

  /// From [B, E, 2]: the logarithm of each element's modulus over the reference's, and how much of it is supported.
  Conditioning material(const Tensor& features) const;
  /// The correction to a stress [B, E, 6].
  Tensor operator()(const Tensor& stress, const Conditioning& material) const;

 private:
  Tensor on_lattice(const Tensor& image, const Conditioning& material) const;

  NetworkOptions options_;
  LatticeMap lattice_;
  /// With `network = cnn` the signal goes through that plain network, and the U-Net only gives the features.
  GatedUnet unet_;
  std::unique_ptr<Network> cnn_;
  Linear features_;
  Linear compliance_;
  Linear relaxations_;
  Linear lift_;
  Gate entry_;
  Gate exit_;
  Linear head_;
};

}  // namespace fempinn::detail
