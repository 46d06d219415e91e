#pragma once

#include <fempinn/io/hdf5/hdf5.hpp>
#include <fempinn/io/results_file.hpp>

namespace fempinn::detail {

/// Refuses a file that is not the output of `run`, `solve` or `predict`.
Hdf5Object open_results(const std::filesystem::path& path, const ReadOptions& options = {});
Mesh read_results_mesh(const Hdf5Object& root);

}  // namespace fempinn::detail
