#pragma once

#include <cli/cluster.hpp>

namespace fempinn::cli {

/// All the ranks of MPI_COMM_WORLD.
std::unique_ptr<Cluster> mpi_cluster(const Launch& launch);

}  // namespace fempinn::cli
