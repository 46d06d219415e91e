#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace fempinn::detail {

std::string to_base64(std::span<const std::byte> bytes);

/// Decodes a text piece by piece. It passes over blanks, and over the padding between texts that follow one another, as
/// VTK writes an array's sizes and its values.
class Base64Decoder {
 public:
  explicit Base64Decoder(std::string_view text) : text_(text) {}

  /// Returns false if the text ends, or stops being base64, before `bytes` is full.
  bool read(std::span<char> bytes);

 private:
  std::string_view text_;
  unsigned bits_ = 0;
  int bit_count_ = 0;
};

}  // namespace fempinn::detail
