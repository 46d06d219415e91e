// What noise does to each element's modulus, found by sending made-up noise through the adjoint solve.
#pragma once

#include <span>
#include <vector>

#include <fempinn/core/function_ref.hpp>
#include <fempinn/fem/mesh.hpp>
#include <fempinn/train/inverse/bulk_response.hpp>

namespace fempinn::detail {

/// Gives the pull [E] of a residual [S, N, 3]: the transpose of the Jacobian times it. The Jacobian is that of the
/// measured values, in units of the noise, by the logarithm of each element's modulus.
using PullOf = FunctionRef<std::vector<double>(std::span<const double> residual)>;

/// Which errors of measurement are taken to be independent of each other.
enum class Independent { values, markers };

/// Whether the residual of a uniform body pulls on the moduli harder than noise would. The noise that it is compared
/// with is that residual with random signs, so no distribution is assumed.
bool shows_structure(const Mesh& mesh, std::span<const double> residual, const BulkResponse& bulk,
                     Independent independent, PullOf pull_of);

/// [E]: an estimate of the standard error of the logarithm of each modulus, if all the other unknowns were known.
std::vector<double> modulus_uncertainty(const Mesh& mesh, Index loads, PullOf pull_of);

/// The host memory that either takes.
std::size_t noise_probe_bytes(const Mesh& mesh, Index loads);

}  // namespace fempinn::detail
