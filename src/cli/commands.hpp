#pragma once

#include <filesystem>

#include <cli/arguments.hpp>
#include <cli/cluster.hpp>
#include <cli/console.hpp>
#include <cli/summary.hpp>

namespace fempinn::cli {

/// Whether all ranks take part in a command. Any other command runs on rank 0 alone, and starts no MPI.
inline bool is_shared(Command command) {
  return command == Command::run || command == Command::solve || command == Command::predict ||
         command == Command::homogenize;
}

/// The output that the user named, or else `input` with its extension replaced by `ending`.
inline std::string output_for(const Arguments& arguments, std::filesystem::path input, const char* ending) {
  return arguments.output.empty() ? input.replace_extension(ending).string() : arguments.output;
}

Summary execute(const Arguments& arguments, Console& console, Cluster& cluster);

}  // namespace fempinn::cli
