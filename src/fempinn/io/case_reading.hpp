#pragma once

#include <fempinn/io/case_file.hpp>

namespace fempinn::detail {

/// Refuses, for an HDF5 output, a name that says the file is something else. It may be a source whose place on the
/// command line was mistaken.
void check_hdf5_name(const std::filesystem::path& path);

/// Some users give displacements at every node, or NaN where they are free. This keeps only the values at fixed dofs.
/// If all of those are zero, the others were surely meant to act, and stay for `validate` to refuse.
SampleField at_fixed_only(const SampleField& given, const std::vector<std::uint8_t>& fixed,
                          std::vector<std::string>& notes);

Case read_hdf5_case(const std::filesystem::path& path, const ReadOptions& options);

}  // namespace fempinn::detail
