#pragma once

#include <filesystem>

#include <fempinn/train/case.hpp>

namespace fempinn {

/// Reads a deck (.inp), a problem file (.toml) or an HDF5 case (any other name). The samples of an HDF5 case stay in
/// the file, which is open as long as the case or a copy of one of its fields lives.
Case read_case(const std::filesystem::path& path);

/// Writes an HDF5 case, one sample at a time. An earlier file of that name is replaced only on success.
void write_case(const Case& problem, const std::filesystem::path& path);

namespace detail {

/// Refuses, for an HDF5 output, a name that says the file is something else. It may be a source whose place on the
/// command line was mistaken.
void check_hdf5_name(const std::filesystem::path& path);

Case read_hdf5_case(const std::filesystem::path& path);

}  // namespace detail
}  // namespace fempinn
