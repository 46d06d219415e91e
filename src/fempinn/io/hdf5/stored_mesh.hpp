// The group /mesh, which case files and results files have in common.
#pragma once

#include <fempinn/io/hdf5/stored_array.hpp>

namespace fempinn::detail {

/// Gives a mesh that has its nodes the elements of a table as users write it: at least one row, with a column for each
/// node of a cell and perhaps ids first, counted from `index_base` or else as the numbers show. Short rows end in -1,
/// or in 0 if `index_base` is 1. Messages start with `place`.
void set_element_table(Mesh& mesh, std::span<const double> table, Index columns, std::optional<int> index_base,
                       const std::string& place);

/// `file_index_base` is the root's attribute, if it has one.
Mesh read_stored_mesh(const Hdf5Object& group, const std::optional<Hdf5Object>& file_index_base, AxisHabits& habits,
                      std::vector<std::string>& notes);
/// Writes /mesh, counted from 0, and the format version that it needs.
void write_stored_mesh(const Hdf5Object& root, const Mesh& mesh);

}  // namespace fempinn::detail
