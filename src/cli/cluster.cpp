#include <cli/cluster.hpp>

#include <cstdlib>
#include <string_view>

#ifdef FEMPINN_MPI
#include <cli/mpi_cluster.hpp>
#endif
#include <fempinn/core/fail.hpp>

namespace fempinn::cli {
namespace {

/// Open MPI and those that speak PMI give the number of ranks. A launcher that speaks PMIx gives only the rank.
bool is_one_of_several() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (const char* size = std::getenv(name)) return std::string_view(size) != "1";
  }
  return std::getenv("PMIX_RANK") != nullptr;
}

}  // namespace

std::unique_ptr<Cluster> join_cluster() {
  if (!is_one_of_several()) return std::make_unique<Cluster>();
#ifdef FEMPINN_MPI
  return mpi_cluster();
#else
  detail::refuse("this fempinn was built without MPI, so it cannot run on several ranks");
#endif
}

}  // namespace fempinn::cli
