#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace fempinn::detail {

template <class T>
double stored_number(const char* bytes, bool swapped) {
  std::array<char, sizeof(T)> copy;
  std::memcpy(copy.data(), bytes, sizeof(T));
  if (swapped) std::ranges::reverse(copy);
  return static_cast<double>(std::bit_cast<T>(copy));
}

/// A type of number in a binary file.
struct NumberType {
  std::string_view name;  ///< As in VTK, and but for its capitals as in NumPy.
  char kind;              ///< NumPy's letter.
  std::size_t bytes;
  double (*read)(const char* bytes, bool swapped);

  void read_all(const char* from, bool swapped, std::span<double> values) const {
    for (std::size_t k = 0; k < values.size(); ++k) values[k] = read(from + k * bytes, swapped);
  }
};

inline constexpr NumberType number_types[] = {
    {"Int8", 'i', 1, stored_number<std::int8_t>},   {"UInt8", 'u', 1, stored_number<std::uint8_t>},
    {"Int16", 'i', 2, stored_number<std::int16_t>}, {"UInt16", 'u', 2, stored_number<std::uint16_t>},
    {"Int32", 'i', 4, stored_number<std::int32_t>}, {"UInt32", 'u', 4, stored_number<std::uint32_t>},
    {"Int64", 'i', 8, stored_number<std::int64_t>}, {"UInt64", 'u', 8, stored_number<std::uint64_t>},
    {"Float32", 'f', 4, stored_number<float>},      {"Float64", 'f', 8, stored_number<double>}};

/// The type of this kind and size, or null if there is none.
inline const NumberType* number_type(char kind, std::size_t bytes) {
  const auto* found = std::ranges::find_if(
      number_types, [&](const NumberType& type) { return type.kind == kind && type.bytes == bytes; });
  return found == std::end(number_types) ? nullptr : found;
}

}  // namespace fempinn::detail
