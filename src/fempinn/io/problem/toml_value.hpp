#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include <fempinn/io/model/source_text.hpp>
#include <fempinn/mesh/element_geometry.hpp>

namespace fempinn::detail {

/// A value of a TOML file, with its key and its line. Whatever is not of the kind asked for is refused.
struct TomlValue {
  enum class Kind { scalar, list, table };

  std::string key;  ///< In lower case. The items of a list have the list's.
  Place place;
  Kind kind = Kind::scalar;
  std::string scalar;            ///< A string, or a number or a truth value as text.
  std::vector<TomlValue> items;  ///< The items of a list or a table, in the order of the file.
  std::string spelling;          ///< The key as it was typed, in a table.

  /// Refuses anything but a table, and a table with any other key.
  void allow_keys(std::initializer_list<const char*> keys) const;
  const TomlValue* find(std::string_view name) const;
  const TomlValue& at(std::string_view name) const;
  /// The items of a list; anything else is a list of one.
  std::span<const TomlValue> each() const;

  const std::string& text() const;
  double real() const;
  std::int64_t integer() const;
  /// In a plane, the last of the three may be left out.
  Point vector(bool is_plane = false) const;
};

/// The top table. Its places point into `file`.
TomlValue read_toml(const std::string& file);
/// The same from a text, which messages call `file`.
TomlValue parse_toml(const std::string& text, const std::string& file);

}  // namespace fempinn::detail
