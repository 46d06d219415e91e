#pragma once

#include <cli/arguments.hpp>
#include <cli/cluster.hpp>
#include <cli/console.hpp>
#include <cli/summary.hpp>

namespace fempinn::cli {

/// Whether all ranks take part in it. Any other is rank 0's alone, and starts no MPI.
inline bool is_shared(Command command) {
  return command == Command::run || command == Command::solve || command == Command::predict ||
         command == Command::homogenize;
}

Summary execute(const Arguments& arguments, Console& console, Cluster& cluster);

}  // namespace fempinn::cli
