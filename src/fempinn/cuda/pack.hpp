// Small tools for kernel bodies.
#pragma once

#include <cstdint>

#include <fempinn/cuda/stream.hpp>

namespace fempinn::detail::cuda {

/// Values that a thread keeps in registers. In memory, up to 16 bytes of them move in one instruction, which needs
/// the address to be a multiple of that many bytes.
template <class T, int count>
struct alignas((sizeof(T) * count) % 16 == 0  ? 16
               : (sizeof(T) * count) % 8 == 0 ? 8
                                              : sizeof(T)) Pack {
  T values[count];

  FEMPINN_PORTABLE T& operator[](int k) { return values[k]; }
  FEMPINN_PORTABLE T operator[](int k) const { return values[k]; }

  FEMPINN_PORTABLE static Pack load(const T* from) { return *reinterpret_cast<const Pack*>(from); }
  FEMPINN_PORTABLE void store(T* to) const { *reinterpret_cast<Pack*>(to) = *this; }

  FEMPINN_PORTABLE friend Pack operator+(Pack a, const Pack& b) {
    FEMPINN_UNROLL
    for (int k = 0; k < count; ++k) a[k] += b[k];
    return a;
  }
};

/// Divides by multiplying wherever the numbers are below 2^31: a GPU has no instruction that divides integers.
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(Index value) : value_(value < 1 ? 1 : value) {
    if (value_ >= small) return;
    while ((Index{1} << shift_) < value_) ++shift_;
    multiplier_ = static_cast<std::uint32_t>((((Index{1} << shift_) - value_) << 32) / value_ + 1);
  }

  FEMPINN_PORTABLE Index value() const { return value_; }

  /// Returns index % value, and leaves index / value in its place. The index is not negative.
  FEMPINN_PORTABLE Index split(Index& index) const {
    const Index whole = index;
    if ((whole | value_) >= small) {
      index = whole / value_;
      return whole - index * value_;
    }
    const auto narrow = static_cast<std::uint32_t>(whole);
    const auto high = static_cast<std::uint32_t>((std::uint64_t{narrow} * multiplier_) >> 32);
    const std::uint32_t quotient = (high + narrow) >> shift_;
    index = quotient;
    return narrow - quotient * static_cast<std::uint32_t>(value_);
  }

 private:
  static constexpr Index small = Index{1} << 31;

  Index value_ = 1;
  std::uint32_t multiplier_ = 1;
  std::uint32_t shift_ = 0;
};

}  // namespace fempinn::detail::cuda
