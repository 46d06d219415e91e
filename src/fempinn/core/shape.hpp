#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>

namespace fempinn {

/// Counts and positions of values. Tensors may hold more than 2^31 of them.
using Index = std::int64_t;

enum class DType : std::uint8_t { float32, float64, int32 };

constexpr std::size_t size_of(DType dtype) { return dtype == DType::float64 ? 8 : 4; }
const char* name_of(DType dtype);

/// The extents of a dense row-major array. No extents make a scalar. Negative axes count from the end.
class Shape {
 public:
  static constexpr int max_rank = 6;

  Shape() = default;
  Shape(std::initializer_list<Index> extents);

  int rank() const { return rank_; }
  Index size() const;
  Index operator[](int axis) const { return extents_[axis < 0 ? axis + rank_ : axis]; }
  Index& operator[](int axis) { return extents_[axis < 0 ? axis + rank_ : axis]; }
  const Index* begin() const { return extents_.data(); }
  const Index* end() const { return extents_.data() + rank_; }

  void append(Index extent);
  /// This shape with another extent along one axis.
  Shape with(int axis, Index extent) const;
  /// The number of values before, and after, one axis: the array seen as [outer, shape[axis], inner].
  Index outer(int axis) const;
  Index inner(int axis) const;

  /// As "[4, 825, 6]".
  std::string text() const;
  bool operator==(const Shape&) const = default;

 private:
  std::array<Index, max_rank> extents_{};
  int rank_ = 0;
};

struct TensorType {
  Shape shape;
  DType dtype = DType::float32;

  std::size_t bytes() const { return static_cast<std::size_t>(shape.size()) * size_of(dtype); }
  bool operator==(const TensorType&) const = default;
};

namespace detail {

template <class T>
constexpr T divide_up(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T round_up(T value, T multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace detail
}  // namespace fempinn
