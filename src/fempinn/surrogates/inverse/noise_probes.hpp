// What noise does to each element's modulus, found by sending made-up noise through the adjoint solve.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include <fempinn/core/function_ref.hpp>
#include <fempinn/core/random.hpp>
#include <fempinn/mesh/mesh.hpp>
#include <fempinn/surrogates/inverse/bulk_response.hpp>

namespace fempinn::detail {

/// Gives the pull [E] of a residual [S, N, 3]: the transpose of the Jacobian times it. The Jacobian is that of the
/// measured values, in units of the noise, by the logarithm of each element's modulus.
using PullOf = FunctionRef<std::vector<double>(std::span<const double> residual)>;

/// Fills [S, N, 3] with made-up noise.
using NoiseSource = std::function<void(Random& random, std::span<double> noise)>;

/// Independent normal noise of the residual's size. That size may differ by axis, and may grow with the displacement
/// [S, N, 3]: both are fitted by maximum likelihood.
NoiseSource value_noise(const Mesh& mesh, std::span<const double> residual, std::vector<double> displacement);
/// The residual, which is borrowed, with a random sign for each marker. It allows for any errors that markers have on
/// their own, at the price of missing what only a few of them show.
NoiseSource marker_noise(const Mesh& mesh, std::span<const double> residual);

/// Whether the residual of a uniform body pulls on the moduli harder than such noise would.
bool shows_structure(std::span<const double> residual, const BulkResponse& bulk, const NoiseSource& noise,
                     PullOf pull_of);

/// [E]: an estimate of the standard error of the logarithm of each modulus, if all the other unknowns were known.
std::vector<double> modulus_uncertainty(const Mesh& mesh, Index loads, PullOf pull_of);

/// The host memory that any of these takes.
std::size_t noise_probe_bytes(const Mesh& mesh, Index loads);

}  // namespace fempinn::detail
