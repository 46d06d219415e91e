#pragma once

#include <cli/cluster.hpp>

namespace fempinn::cli {

/// All the ranks of MPI_COMM_WORLD. By calculation, not measurement, a training step on K of them takes about
///
///     ceil(B / K) t + u + 8 P / h + 16 (K - 1) / K * P / b + 4 a ceil(log2 K)
///
/// for a batch of B, a time t for a sample and u for the update, and P weights. The bandwidth between GPU and host is
/// h, and the network has the bandwidth b and the latency a. Gradients are summed in float64.
std::unique_ptr<Cluster> mpi_cluster(const Launch& launch);

}  // namespace fempinn::cli
