#pragma once

#include <filesystem>

#include <fempinn/case/case.hpp>
#include <fempinn/case/report.hpp>
#include <fempinn/io/read_options.hpp>

namespace fempinn {

/// Reads a deck (.inp), a problem file (.toml) or an HDF5 case (any other name). The samples of an HDF5 case stay in
/// the file, which is open as long as the case or a copy of one of its fields lives.
Case read_case(const std::filesystem::path& path, const ReadOptions& options = {});

/// Writes an HDF5 case, one sample at a time. On success an earlier case or model of that name becomes NAME.1.h5, or
/// .2 and so on, with a note to the observer.
void write_case(const Case& problem, const std::filesystem::path& path, const Observer& observer = {});

namespace detail {

/// Refuses, for an HDF5 output, a name that says the file is something else. It may be a source whose place on the
/// command line was mistaken.
void check_hdf5_name(const std::filesystem::path& path);

/// Some users give displacements at every node, or NaN where they are free. Only those at fixed ones count, and where
/// there are none such, the rest stay for `validate` to refuse: they were surely meant to act.
SampleField at_fixed_only(const SampleField& given, const std::vector<std::uint8_t>& fixed,
                          std::vector<std::string>& notes);

Case read_hdf5_case(const std::filesystem::path& path, const ReadOptions& options);

}  // namespace detail
}  // namespace fempinn
