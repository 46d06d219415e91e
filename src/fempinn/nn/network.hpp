#pragma once

#include <memory>
#include <string>

#include <fempinn/nn/network_kind.hpp>
#include <fempinn/nn/parameters.hpp>

namespace fempinn {

struct NetworkOptions {
  NetworkKind kind = NetworkKind::unet;
  Index inputs = 0;   ///< Channels.
  Index outputs = 0;  ///< Channels.
  Index channels = 16;
  int depth = 1;
  bool zero_head = false;  ///< The last layer starts as zeros, so the untrained network gives zeros.
};

/// Maps an image [B, D, H, W, inputs] of any extents to [B, D, H, W, outputs].
class Network {
 public:
  virtual ~Network() = default;
  /// With a `support` [1, D, H, W, 1], the layers on this lattice are zero wherever that is, and the CPU skips those
  /// parts.
  Tensor operator()(const Tensor& image, const Tensor& support = {}) const { return apply(image, support); }

 private:
  virtual Tensor apply(const Tensor& image, const Tensor& support) const = 0;
};

/// Adds the network's weights to `parameters`, as "NAME.LAYER.weight" and "NAME.LAYER.bias".
std::unique_ptr<Network> make_network(Parameters& parameters, const std::string& name, const NetworkOptions& options);

}  // namespace fempinn
