#include <fempinn/autodiff/layout.hpp>

#include <algorithm>

#include <fempinn/autodiff/fusable.hpp>
#include <fempinn/autodiff/primitives.hpp>
#include <fempinn/autodiff/tape.hpp>
#include <fempinn/core/fail.hpp>

namespace fempinn {
namespace {

using detail::Adjoint;
using detail::Attributes;
using detail::checked_axis;

Tensor reshape_derivative(const Adjoint& adjoint, int) { return reshape(adjoint.gradient, adjoint.inputs[0].shape()); }

Tensor broadcast_derivative(const Adjoint& adjoint, int) {
  return detail::sum_to(adjoint.gradient, adjoint.inputs[0].shape());
}

Tensor transpose_derivative(const Adjoint& adjoint, int) {
  const auto axes = adjoint.attributes.as<detail::AxisPair>();
  return transpose(adjoint.gradient, axes.first, axes.second);
}

Tensor slice_derivative(const Adjoint& adjoint, int) {
  const auto start = adjoint.attributes.as<detail::SliceStart>();
  const int axis = static_cast<int>(start.axis);
  const Tensor& g = adjoint.gradient;
  const Index after = adjoint.inputs[0].shape()[axis] - start.begin - g.shape()[axis];
  const auto zeros = [&](Index extent) { return g.tape().constant(0, g.dtype(), g.shape().with(axis, extent)); };
  if (start.begin == 0) return concatenate({g, zeros(after)}, axis);
  if (after == 0) return concatenate({zeros(start.begin), g}, axis);
  return concatenate({zeros(start.begin), g, zeros(after)}, axis);
}

Tensor concatenate_derivative(const Adjoint& adjoint, int input) {
  const int axis = adjoint.attributes.as<int>();
  Index begin = 0;
  for (const Tensor& part : adjoint.inputs.first(input)) begin += part.shape()[axis];
  return slice(adjoint.gradient, axis, begin, begin + adjoint.inputs[input].shape()[axis]);
}

Tensor gather_derivative(const Adjoint& adjoint, int) {
  const int axis = adjoint.attributes.as<int>();
  return scatter_add(adjoint.gradient, axis, adjoint.inputs[1], adjoint.inputs[0].shape()[axis]);
}

Tensor scatter_add_derivative(const Adjoint& adjoint, int) {
  return gather(adjoint.gradient, adjoint.attributes.as<int>(), adjoint.inputs[1]);
}

Index index_count(const char* operation, const Tensor& indices) {
  if (indices.dtype() != DType::int32 || indices.shape().rank() != 1) {
    detail::refuse("{}: the indices must be int32 along one axis, not {} {}", operation, name_of(indices.dtype()),
                   indices.shape().text());
  }
  return indices.shape()[0];
}

}  // namespace

const detail::Operation detail::reshape_operation{"reshape", reshape_derivative};
const detail::Operation detail::broadcast_operation{"broadcast", broadcast_derivative};
const detail::Operation detail::transpose_operation{"transpose", transpose_derivative};
const detail::Operation detail::slice_operation{"slice", slice_derivative};
const detail::Operation detail::concatenate_operation{"concatenate", concatenate_derivative};
const detail::Operation detail::gather_operation{"gather", gather_derivative};
const detail::Operation detail::scatter_add_operation{"scatter_add", scatter_add_derivative};

int detail::checked_axis(const char* operation, int axis, const Shape& shape, int extra) {
  const int rank = shape.rank() + extra;
  if (axis < -rank || axis >= rank) refuse("{}: shape {} has no axis {}", operation, shape.text(), axis);
  return axis < 0 ? axis + rank : axis;
}

Tensor reshape(const Tensor& x, Shape shape) {
  const Shape asked = shape;
  const int open = static_cast<int>(std::find(shape.begin(), shape.end(), -1) - shape.begin());
  if (open < shape.rank() && shape.size() < 0) shape[open] = x.shape().size() / -shape.size();
  if (shape.size() != x.shape().size() || std::any_of(shape.begin(), shape.end(), [](Index n) { return n < 0; })) {
    detail::refuse("reshape: {} cannot become {}", x.shape().text(), asked.text());
  }
  return shape == x.shape() ? x : x.tape().record(detail::reshape_operation, {x}, {shape, x.dtype()});
}

Tensor unsqueeze(const Tensor& x, int axis) {
  const Shape old = x.shape();
  axis = checked_axis("unsqueeze", axis, old, 1);
  Shape shape;
  for (int k = 0; k <= old.rank(); ++k) shape.append(k == axis ? 1 : old[k - (k > axis ? 1 : 0)]);
  return reshape(x, shape);
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  detail::require_real("broadcast_to", x);
  const Shape old = x.shape();
  bool fits = old.rank() <= shape.rank();
  for (int axis = -old.rank(); fits && axis < 0; ++axis) fits = old[axis] == 1 || old[axis] == shape[axis];
  if (!fits) detail::refuse("broadcast_to: {} does not broadcast to {}", old.text(), shape.text());
  if (shape.size() == old.size()) return reshape(x, shape);
  return x.tape().record(detail::broadcast_operation, {x}, {shape, x.dtype()});
}

Tensor transpose(const Tensor& x, int first, int second) {
  detail::require_real("transpose", x);
  Shape shape = x.shape();
  const detail::AxisPair axes{checked_axis("transpose", first, shape), checked_axis("transpose", second, shape)};
  std::swap(shape[axes.first], shape[axes.second]);
  return x.tape().record(detail::transpose_operation, {x}, {shape, x.dtype()}, Attributes(axes));
}

Tensor slice(const Tensor& x, int axis, Index begin, Index end) {
  detail::require_real("slice", x);
  const Shape shape = x.shape();
  axis = checked_axis("slice", axis, shape);
  if (begin < 0 || end <= begin || end > shape[axis]) {
    detail::refuse("slice: [{}, {}) is not a part of axis {} of {}", begin, end, axis, shape.text());
  }
  if (end - begin == shape[axis]) return x;
  return x.tape().record(detail::slice_operation, {x}, {shape.with(axis, end - begin), x.dtype()},
                         Attributes(detail::SliceStart{axis, begin}));
}

Tensor concatenate(std::span<const Tensor> parts, int axis) {
  if (parts.empty()) detail::refuse("concatenate: there are no parts");
  if (parts.size() > detail::max_inputs) {
    const std::size_t half = parts.size() / 2;
    return concatenate({concatenate(parts.first(half), axis), concatenate(parts.subspan(half), axis)}, axis);
  }
  const TensorType first = parts[0].type();
  axis = checked_axis("concatenate", axis, first.shape);
  if (parts.size() == 1) return parts[0];
  Index extent = 0;
  for (const Tensor& part : parts) {
    if (part.dtype() != first.dtype || part.shape().with(axis, 0) != first.shape.with(axis, 0)) {
      detail::refuse("concatenate: {} {} and {} {} do not join along axis {}", name_of(first.dtype), first.shape.text(),
                     name_of(part.dtype()), part.shape().text(), axis);
    }
    extent += part.shape()[axis];
  }
  return parts[0].tape().record(detail::concatenate_operation, parts, {first.shape.with(axis, extent), first.dtype},
                                Attributes(axis));
}

Tensor concatenate(std::initializer_list<Tensor> parts, int axis) {
  return concatenate(std::span(parts.begin(), parts.size()), axis);
}

Tensor gather(const Tensor& x, int axis, const Tensor& indices) {
  axis = checked_axis("gather", axis, x.shape());
  const Shape shape = x.shape().with(axis, index_count("gather", indices));
  return x.tape().record(detail::gather_operation, {x, indices}, {shape, x.dtype()}, Attributes(axis));
}

Tensor scatter_add(const Tensor& x, int axis, const Tensor& indices, Index extent) {
  detail::require_real("scatter_add", x);
  axis = checked_axis("scatter_add", axis, x.shape());
  if (index_count("scatter_add", indices) != x.shape()[axis] || extent < 1) {
    detail::refuse("scatter_add: indices {} cannot place axis {} of {} in an extent of {}", indices.shape().text(),
                   axis, x.shape().text(), extent);
  }
  return x.tape().record(detail::scatter_add_operation, {x, indices}, {x.shape().with(axis, extent), x.dtype()},
                         Attributes(axis));
}

}  // namespace fempinn
