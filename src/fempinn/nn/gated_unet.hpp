#pragma once

#include <memory>
#include <string>

#include <fempinn/nn/convolution_layer.hpp>
#include <fempinn/nn/linear.hpp>

namespace fempinn::detail {

/// The factors 1 + A h + b by which features h scale the channels of a signal.
class Gate {
 public:
  Gate(Parameters& parameters, const std::string& name, Index channels)
      : layer_(parameters, name + ".gate", channels, channels) {}
  Tensor operator()(const Tensor& features) const;

 private:
  Linear layer_;
};

/// A U-Net that is linear in its signal, with no bias and no activation on that path. All that is nonlinear looks only
/// at a second image, the condition, and scales the signal's channels. It is the shape of a linear operator whose
/// coefficients vary in space, and it learns one several times more closely than an ordinary network does.
class GatedUnet {
 public:
  /// What the condition makes of one lattice and of the coarser ones. It serves any number of signals.
  struct Gates {
    Tensor features;  ///< [B, D, H, W, channels]
    Tensor support;   ///< Empty on the coarser lattices, and optional on the finest.
    Tensor before, down, after;
    std::unique_ptr<Gates> coarser;
  };

  /// The network has `depth` coarser lattices, each of half the extents and all of the same width.
  GatedUnet(Parameters& parameters, const std::string& name, Index condition_channels, Index channels, int depth)
      : GatedUnet(parameters, name, condition_channels, channels, depth, 0) {}

  /// With a support, the features and signals on this lattice are zero wherever that is.
  Gates gates(const Tensor& condition, const Tensor& support = {}) const;
  /// [B, D, H, W, channels] to the same.
  Tensor operator()(Tensor signal, const Gates& gates) const;

 private:
  struct Descent;
  GatedUnet(Parameters& parameters, const std::string& network, Index condition_channels, Index channels, int depth,
            int level);

  Gates gates_from(const Tensor& features, const Tensor& support) const;

  std::string name_;
  Convolution encoder_;
  Convolution before_;
  Gate before_gate_;
  std::shared_ptr<const Descent> descent_;  ///< Null on the coarsest lattice.
};

/// The gain of a layer that feeds a SiLU, over PyTorch's first values, which shrink a signal at every layer.
inline constexpr double silu_gain = 2.6;

}  // namespace fempinn::detail
