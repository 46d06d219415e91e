// Operations that rearrange values. Negative axes count from the end. Of these, only reshape, unsqueeze, concatenate
// and gather take int32 values.
#pragma once

#include <initializer_list>
#include <span>

#include <fempinn/autodiff/tensor.hpp>

namespace fempinn {

/// One extent may be -1, for whatever remains.
Tensor reshape(const Tensor& x, Shape shape);
/// Inserts an axis of extent 1, which is `axis` of the result: x[:, None] is unsqueeze(x, 1).
Tensor unsqueeze(const Tensor& x, int axis);
Tensor broadcast_to(const Tensor& x, const Shape& shape);
/// Exchanges two axes.
Tensor transpose(const Tensor& x, int first = -2, int second = -1);
/// Positions [begin, end) along one axis.
Tensor slice(const Tensor& x, int axis, Index begin, Index end);

Tensor concatenate(std::span<const Tensor> parts, int axis);
Tensor concatenate(std::initializer_list<Tensor> parts, int axis);

/// result[..., k, ...] = x[..., indices[k], ...], for int32 indices [K]. An index outside the axis gives zeros.
Tensor gather(const Tensor& x, int axis, const Tensor& indices);
/// The adjoint of gather: zeros of `extent` along the axis, to which x[..., k, ...] is added at indices[k], in the
/// order of k. An index outside the axis adds nothing.
Tensor scatter_add(const Tensor& x, int axis, const Tensor& indices, Index extent);

}  // namespace fempinn
