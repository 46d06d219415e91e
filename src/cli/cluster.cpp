#include <cli/cluster.hpp>

#include <algorithm>

#ifdef FEMPINN_MPI
#include <cli/mpi_cluster.hpp>
#endif
#include <cli/refuse.hpp>

namespace fempinn::cli {

std::unique_ptr<Cluster> join_cluster([[maybe_unused]] const Launch& launch) {
#ifdef FEMPINN_MPI
  return mpi_cluster(launch);
#else
  refuse("this fempinn was built without MPI, so ranks cannot share a job; to give each its own, add --no-mpi");
#endif
}

void work_apart(const Launch& launch) {
  if (launch.local_rank) keep_own_gpu(*launch.local_rank);
  host::share_machine(launch.local_count.value_or(1));
}

}  // namespace fempinn::cli
