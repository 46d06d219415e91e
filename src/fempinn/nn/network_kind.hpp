#pragma once

namespace fempinn {

enum class NetworkKind {
  unet,    ///< Residual 3x3x3 convolutions on the lattice and on `depth` coarser ones, each of half the extents.
  cnn,     ///< `depth` 3x3x3 convolutions, each followed by SiLU, then a 1x1x1 one.
  custom,  ///< The Graph of Case::own_network.
  off,     ///< For `solve` and `homogenize`, which use none.
};

}  // namespace fempinn
