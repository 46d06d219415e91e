// Tables of numbers under a header, as spreadsheets save them.
#pragma once

#include <filesystem>
#include <iosfwd>
#include <span>
#include <string>
#include <vector>

#include <fempinn/core/shape.hpp>

namespace fempinn::detail {

struct Table {
  std::vector<bool> has_column;  ///< By name.
  std::vector<double> values;    ///< [rows, names], with NaN for an empty cell and for a column that is not there.
  std::vector<Index> lines;      ///< The line of each row, from 1.
};

/// Reads the columns that have these names, in any order and letter case, and refuses any other. The header is the
/// first line that has one of the names. Cells are parted by commas, semicolons, tabs or blanks. Decimal commas,
/// quotes, empty rows and an unnamed first column of labels are read, and a number with two readings is refused.
Table read_table(const std::filesystem::path& path, std::span<const std::string> names);

/// A name that a spreadsheet would take for a number or a formula gets an apostrophe before it.
void write_header(std::ostream& stream, std::span<const std::string> names);
/// Each value has the digits that it needs to be read back. One that is not a number leaves its cell empty.
void write_row(std::ostream& stream, std::span<const double> values);

}  // namespace fempinn::detail
