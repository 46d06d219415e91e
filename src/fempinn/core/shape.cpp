#include <fempinn/core/shape.hpp>

#include <functional>
#include <numeric>

#include <fempinn/core/fail.hpp>

namespace fempinn {

const char* name_of(DType dtype) {
  constexpr std::array names{"float32", "float64", "int32"};
  return names[static_cast<std::size_t>(dtype)];
}

Shape::Shape(std::initializer_list<Index> extents) {
  for (Index extent : extents) append(extent);
}

Index Shape::size() const { return std::accumulate(begin(), end(), Index{1}, std::multiplies()); }

void Shape::append(Index extent) {
  if (rank_ == max_rank) detail::refuse("a tensor has at most {} axes", max_rank);
  extents_[rank_++] = extent;
}

Shape Shape::with(int axis, Index extent) const {
  Shape changed = *this;
  changed[axis] = extent;
  return changed;
}

Index Shape::outer(int axis) const {
  return std::accumulate(begin(), begin() + (axis < 0 ? axis + rank_ : axis), Index{1}, std::multiplies());
}

Index Shape::inner(int axis) const {
  return std::accumulate(begin() + (axis < 0 ? axis + rank_ : axis) + 1, end(), Index{1}, std::multiplies());
}

std::string Shape::text() const {
  std::string text;
  for (Index extent : *this) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return "[" + text + "]";
}

}  // namespace fempinn
