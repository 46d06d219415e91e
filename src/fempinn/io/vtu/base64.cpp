#include <fempinn/io/vtu/base64.hpp>

#include <algorithm>
#include <array>

#include <fempinn/core/shape.hpp>

namespace fempinn::detail {
namespace {

constexpr std::string_view base64_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// The value of each character, or -1 if it is no digit.
constexpr auto base64_values = [] {
  std::array<int, 256> values{};
  values.fill(-1);
  for (int value = 0; value < 64; ++value) values[static_cast<unsigned char>(base64_digits[value])] = value;
  return values;
}();

}  // namespace

std::string to_base64(std::span<const std::byte> bytes) {
  std::string text(divide_up<std::size_t>(bytes.size(), 3) * 4, '=');
  for (std::size_t i = 0; i < bytes.size(); i += 3) {
    const std::size_t count = std::min<std::size_t>(bytes.size() - i, 3);
    unsigned group = 0;
    for (std::size_t k = 0; k < count; ++k) group |= std::to_integer<unsigned>(bytes[i + k]) << (16 - 8 * k);
    for (std::size_t k = 0; k <= count; ++k) text[i / 3 * 4 + k] = base64_digits[(group >> (18 - 6 * k)) & 63];
  }
  return text;
}

bool Base64Decoder::read(std::span<char> bytes) {
  for (char& byte : bytes) {
    for (; bit_count_ < 8; text_.remove_prefix(1)) {
      if (text_.empty()) return false;
      const auto character = static_cast<unsigned char>(text_.front());
      if (const int value = base64_values[character]; value >= 0) {
        bits_ = bits_ << 6 | value;
        bit_count_ += 6;
      } else if (character == '=') {
        bit_count_ = 0;
      } else if (character > ' ') {
        return false;
      }
    }
    bit_count_ -= 8;
    byte = static_cast<char>(bits_ >> bit_count_);
  }
  return true;
}

}  // namespace fempinn::detail
