// The group /mesh, which case files and results files have in common.
#pragma once

#include <fempinn/io/stored_array.hpp>

namespace fempinn::detail {

/// `file_index_base` is the root's attribute, if it has one.
Mesh read_stored_mesh(const Hdf5Object& group, const std::optional<Hdf5Object>& file_index_base, AxisHabits& habits,
                      std::vector<std::string>& notes);
/// Writes /mesh, counted from 0.
void write_stored_mesh(const Hdf5Object& root, const Mesh& mesh);

}  // namespace fempinn::detail
