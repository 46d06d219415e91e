#pragma once

#include <optional>

namespace fempinn::cli {

/// What a launcher such as mpirun or srun tells a process through its environment, which can be read without MPI.
struct Launch {
  int rank;
  std::optional<int> count;       ///< A launcher that speaks PMIx need not give it.
  std::optional<int> local_rank;  ///< The rank's number on this machine.
  std::optional<int> local_count;
};

/// Returns nothing unless this process was started as one of several.
std::optional<Launch> find_launch();

/// Leaves this process only its own GPU, since the library takes the first that it can see.
void keep_own_gpu(int local_rank);

}  // namespace fempinn::cli
