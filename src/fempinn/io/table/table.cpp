#include <fempinn/io/table/table.hpp>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>
#include <ostream>

#include <fempinn/core/spelling.hpp>
#include <fempinn/io/model/source_text.hpp>

namespace fempinn::detail {
namespace {

/// Splits a line where the separator stands outside quotes. A run of blanks is one separator.
std::vector<std::string> cells_of(std::string_view line, char separator) {
  std::vector<std::string> cells(1);
  bool is_quoted = false;
  for (std::size_t k = 0; k < line.size(); ++k) {
    if (line[k] == '"') {
      if (!is_quoted && k > 0 && line[k - 1] == '"') cells.back() += '"';
      is_quoted = !is_quoted;
    } else if (line[k] != separator || is_quoted) {
      cells.back() += line[k];
    } else if (separator != ' ' || !cells.back().empty()) {
      cells.emplace_back();
    }
  }
  for (std::string& cell : cells) cell = std::string(trimmed(cell));
  return cells;
}

class TableReader {
 public:
  TableReader(const std::string& file, std::span<const std::string> names) : place_{file}, names_(names) {
    table_.has_column.resize(names.size());
    for (const std::string& name : names) keys_.push_back(canonical_name(name));
  }

  Table read(std::string_view text) && {
    while (!text.empty()) {
      const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
      ++place_.line;
      const std::string_view line = text.substr(0, end);
      columns_.empty() ? try_header(line) : read_row(line);
      text.remove_prefix(std::min(text.size(), end + (text.substr(end).starts_with("\r\n") ? 2 : 1)));
    }
    place_.line = 0;
    if (columns_.empty()) refuse_at(place_, "no line is a header that names a column; they are {}", join(names_));
    if (table_.lines.empty()) refuse_at(place_, "the table has a header, but no row");
    if (grouped_line_ > 0 && !has_decimal_comma_) {
      refuse_at({place_.file, grouped_line_},
                "a comma before three digits may part thousands or decimals here; write the number with a point, or "
                "with no comma");
    }
    if (pointed_line_ > 0 && !has_decimal_point_) {
      refuse_at({place_.file, pointed_line_},
                "a point before three digits may part thousands or decimals here; save the table with no separator of "
                "thousands, or with commas between its cells");
    }
    return std::move(table_);
  }

 private:
  static constexpr int no_name = -1;

  int column_of(std::string_view cell) const {
    for (const std::string_view bare : {cell, cell.substr(cell.starts_with('\'') || cell.starts_with('#') ? 1 : 0)}) {
      const auto found = std::ranges::find(keys_, canonical_name(bare));
      if (found != keys_.end()) return static_cast<int>(found - keys_.begin());
    }
    return no_name;
  }

  /// The separator is the one that finds the most names. A title may hold a name too, but most of its words are none.
  void try_header(std::string_view line) {
    std::vector<std::string> header;
    std::ptrdiff_t most = 0;
    for (const char separator : {'\t', ';', ',', ' '}) {
      std::vector<std::string> cells = cells_of(line, separator);
      if (separator == ' ' && cells[0] == "#") cells.erase(cells.begin());
      const auto known =
          std::ranges::count_if(cells, [&](const std::string& cell) { return column_of(cell) != no_name; });
      const auto unknown = std::ssize(cells) - known - std::ranges::count(cells, "");
      if (known <= most || (separator == ' ' && unknown >= known)) continue;
      most = known;
      separator_ = separator;
      header = std::move(cells);
    }
    for (const std::string& cell : header) {
      const int column = columns_.emplace_back(column_of(cell));
      if (cell.empty()) continue;
      if (column == no_name) refuse_at(place_, "unknown column {}; {}", excerpt(cell), suggestion(cell, names_));
      if (table_.has_column[column]) refuse_at(place_, "there are two columns called {}", excerpt(cell));
      table_.has_column[column] = true;
    }
  }

  void read_row(std::string_view line) {
    if (line.find_first_not_of(" \t,;\"\x1a") == std::string_view::npos || line.starts_with('#')) return;
    if (std::ssize(table_.lines) == limits::samples)
      refuse_at(place_, "the table has more than {} rows", limits::samples);
    const std::vector<std::string> cells = cells_of(line, separator_);
    const std::size_t first = table_.values.size();
    table_.values.resize(first + names_.size(), std::nan(""));
    table_.lines.push_back(place_.line);
    for (std::size_t k = 0; k < cells.size(); ++k) {
      if (cells[k].empty()) continue;
      if (k >= columns_.size()) {
        refuse_at(place_, "this row has {} cells, but the header has {}{}", cells.size(), columns_.size(),
                  separator_ == ',' ? "; with decimal commas, part the cells by semicolons" : "");
      }
      // A column with no name holds the rows' labels.
      if (columns_[k] != no_name) table_.values[first + columns_[k]] = number_of(cells[k], names_[columns_[k]]);
    }
  }

  /// One table has one decimal mark, so that 210.000 beside 0,3 is not misread.
  double number_of(std::string cell, const std::string& column) {
    const std::string typed = cell, word = canonical_name(cell);
    if (word == "nan" || word == "na" || word == "n/a" || word == "#n/a") return std::nan("");
    if (word == "inf") return INFINITY;
    if (cell.starts_with("\u2212")) cell.replace(0, 3, "-");
    const auto may_part_thousands = [&](std::size_t mark) {
      const std::size_t start = cell.find_first_not_of("+-");
      return cell.size() == mark + 4 && mark > start && mark - start <= 3 && cell[start] != '0' &&
             cell.find_first_of("dDeE") == std::string::npos;
    };
    if (const std::size_t point = cell.find('.'); point != std::string::npos) {
      has_point_ = true;
      // Semicolons come from the countries that part thousands by points.
      const bool may_group = separator_ == ';' && may_part_thousands(point);
      if (may_group && pointed_line_ == 0) pointed_line_ = place_.line;
      has_decimal_point_ = has_decimal_point_ || !may_group;
    }
    if (const std::size_t comma = cell.find(','); comma != std::string::npos) {
      const bool may_group = separator_ != ';' && may_part_thousands(comma);
      if (may_group && grouped_line_ == 0) grouped_line_ = place_.line;
      has_decimal_comma_ = has_decimal_comma_ || !may_group;
      cell[comma] = '.';
    }
    const std::optional<double> value = parse_real(cell);
    const bool is_date = cell.find_first_of("+-", 1) < cell.find_first_of("dDeE");
    if (!value || is_date) refuse_at(place_, "'{}' must be a number, but is {}", column, excerpt(typed));
    if (has_point_ && (has_decimal_comma_ || grouped_line_ > 0)) {
      refuse_at(
          place_,
          "numbers have both points and commas, so {} is ambiguous; save the table with no separator of thousands",
          excerpt(typed));
    }
    return *value;
  }

  Place place_;
  std::span<const std::string> names_;
  std::vector<std::string> keys_;
  std::vector<int> columns_;  ///< The name of each cell of the header.
  char separator_ = ',';
  bool has_point_ = false, has_decimal_point_ = false, has_decimal_comma_ = false;
  Index grouped_line_ = 0, pointed_line_ = 0;  ///< The first lines with a number like 1,000, and like 1.000.
  Table table_;
};

}  // namespace

Table read_table(const std::filesystem::path& path, std::span<const std::string> names) {
  const std::string file = path.string();
  return TableReader(file, names).read(read_source(path));
}

void write_header(std::ostream& stream, std::span<const std::string> names) {
  std::vector<std::string> cells;
  for (const std::string& name : names) {
    const auto first = static_cast<unsigned char>(name[0]);
    std::string cell = first >= 0x80 || first == '_' || std::isalpha(first) != 0 ? "" : "'";
    for (const char letter : name) cell.append(letter == '"' ? 2 : 1, letter);
    cells.push_back(name.find_first_of(",;\"") == std::string::npos ? cell : '"' + cell + '"');
  }
  stream << join(cells, ",") << '\n';
}

void write_row(std::ostream& stream, std::span<const double> values) {
  std::array<char, 32> text{};
  for (std::size_t k = 0; k < values.size(); ++k) {
    char* end = std::isnan(values[k]) ? text.data() : std::to_chars(text.begin(), text.end() - 1, values[k]).ptr;
    *end++ = k + 1 < values.size() ? ',' : '\n';
    stream.write(text.data(), end - text.data());
  }
}

}  // namespace fempinn::detail
