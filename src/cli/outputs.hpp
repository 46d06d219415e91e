#pragma once

#include <span>
#include <string>

namespace fempinn::cli {

/// For "beam.inp" and "results", "beam.results.h5".
std::string default_output(const std::string& case_path, const char* kind);

/// Refuses an output that is one of `others`, by any spelling or link. `role` says what those are.
void check_distinct(const std::string& output, std::span<const std::string> others, const char* role = "an input");

/// If a signal ends the process from now on, what has been written of this output is removed.
void discard_on_signal(const std::string& output);

}  // namespace fempinn::cli
