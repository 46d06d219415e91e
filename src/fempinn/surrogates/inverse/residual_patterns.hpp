// Patterns in what a fit leaves unexplained that independent noise does not have, whatever its size at each value.
// Residuals are in units of the noise, and zero in the gaps. A marker is a node that has a measurement.
#pragma once

#include <span>

#include <fempinn/mesh/mesh.hpp>

namespace fempinn::detail {

struct Evidence {
  double score = 0;  ///< Under independent noise it has a mean of 0 and a standard deviation of 1.
  double share = 0;  ///< The part of the residual's mean square that the pattern accounts for.
};

/// The evidence that the residuals [N, 3] of one load are alike at neighbouring markers, however far apart those are.
Evidence neighbour_correlation(const Mesh& mesh, std::span<const double> residual);

/// The evidence that markers each lie a little off their node. A marker's residuals [S, N, 3] under all loads are then
/// the gradient of the fitted `displacement`, in the same units, times one offset.
Evidence marker_offsets(const Mesh& mesh, std::span<const double> residual, std::span<const double> displacement);

/// The host memory that either takes.
std::size_t residual_pattern_bytes(const Mesh& mesh);

}  // namespace fempinn::detail
