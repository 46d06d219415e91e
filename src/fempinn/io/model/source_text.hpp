// What the readers of decks, meshes and problem files share: bytes, numbers, and messages that say where.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/limits.hpp>

namespace fempinn::detail {

struct Place {
  std::string_view file;
  Index line = 0;  ///< Counted from 1; 0 for the file as a whole.

  /// As "beam.inp, line 12".
  std::string text() const;
};

template <class... Arguments>
[[noreturn]] void refuse_at(const Place& place, fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  refuse("{}: {}", place.text(), fmt::vformat(message, fmt::make_format_args(arguments...)));
}

/// The bytes of a regular file, without a UTF-8 byte-order mark.
std::string read_source(const std::filesystem::path& path, std::size_t most_bytes = limits::source_bytes);

/// The file that another names, relative to `folder`, with either kind of slash.
std::filesystem::path path_from(const std::filesystem::path& folder, std::string name);

std::string_view trimmed(std::string_view text);
std::string upper_case(std::string_view text);

/// A finite number as C or Fortran writes it: 1.5e3, 1.5d3, 1.5+3.
std::optional<double> parse_real(std::string_view text);
/// A whole number, which may be written as a real one: 12, 12.0.
std::optional<std::int64_t> parse_integer(std::string_view text);

/// A user's text for a message: in quotes, of a bounded length, and with no control characters.
std::string excerpt(std::string_view text);

/// The end of a message about a wrong name: the nearest one, and the names there are.
std::string names_there_are(std::string_view wrong, std::span<const std::string> names);

/// Bounds the work that includes, instances, ranges and sets of sets can make of a file by that file's size, so that a
/// small one cannot take long or fill memory. An item is about one node, element or member of a set.
class Allowance {
 public:
  void earn(std::size_t bytes) { left_ += limits::items_per_source_byte * static_cast<Index>(bytes); }
  /// Call before the work is done.
  void spend(std::size_t items, const Place& place);

 private:
  Index left_ = limits::free_items;
};

}  // namespace fempinn::detail
