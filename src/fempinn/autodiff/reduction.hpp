// Reductions. Sums run in an order that the shapes alone fix, and long ones accumulate in float64.
#pragma once

#include <initializer_list>

#include <fempinn/autodiff/tensor.hpp>

namespace fempinn {

/// The axes to reduce: one, a list, or by default all. Negative ones count from the end.
class Axes {
 public:
  Axes() = default;
  Axes(int axis) : axes_{axis} {}
  Axes(std::initializer_list<int> axes);
  explicit Axes(const Shape& axes) : axes_(axes) {}

  /// Bit k is set if axis k of this shape is among them.
  unsigned mask(const Shape& shape) const;

 private:
  Shape axes_;
};

/// Whether reduced axes stay, with an extent of 1.
enum class Keep { none, axes };

Tensor sum(const Tensor& x, const Axes& axes = {}, Keep keep = Keep::none);
Tensor mean(const Tensor& x, const Axes& axes = {}, Keep keep = Keep::none);
/// NaN among the values gives NaN. Equal extremes share the gradient.
Tensor max(const Tensor& x, const Axes& axes = {}, Keep keep = Keep::none);
Tensor min(const Tensor& x, const Axes& axes = {}, Keep keep = Keep::none);

}  // namespace fempinn
