#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fempinn/host.hpp>

namespace fempinn::cli {

enum class Command {
  run,
  plan,
  solve,
  predict,
  calibrate,
  homogenize,
  import_case,
  export_fields,
  example,
  selftest,
  describe_device
};

struct Arguments {
  Command command = Command::run;
  std::string case_path;
  std::vector<std::string> further_cases;
  std::string start;
  std::string results_path;  ///< The file that `predict`, `calibrate` and `export` read.
  std::string output;        ///< Empty for the default.
  std::string log;
  std::string points;
  std::vector<std::pair<std::string, std::string>> settings;  ///< Flags without their dashes, and their values.
  std::optional<Index> sample;
  std::string example;
  ExampleOptions example_options;
  ReadOptions read_options;
  bool resume = false;
  bool json = false;
  bool quiet = false;
  bool no_mpi = false;
};

/// Returns nothing where it has printed the help or the version, and that is all that was asked.
std::optional<Arguments> parse_arguments(int count, const char* const* words);

}  // namespace fempinn::cli
