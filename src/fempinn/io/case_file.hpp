#pragma once

#include <filesystem>

#include <fempinn/case/case.hpp>
#include <fempinn/case/problem/problem_text.hpp>
#include <fempinn/case/report.hpp>
#include <fempinn/io/read_options.hpp>

namespace fempinn {

/// Reads a deck (.inp), a problem file (.toml) or an HDF5 case (any other name). The samples of an HDF5 case stay in
/// the file, which is open as long as the case or a copy of one of its fields lives.
Case read_case(const std::filesystem::path& path, const ReadOptions& options = {});

/// The case of a problem that has no parameters.
Case make_case(ProblemText given);

/// Writes an HDF5 case, one sample at a time. On success an earlier case or model of that name becomes NAME.1.h5, or
/// .2 and so on, with a note to the observer.
void write_case(const Case& problem, const std::filesystem::path& path, const Observer& observer = {});

}  // namespace fempinn
