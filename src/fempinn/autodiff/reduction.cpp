#include <fempinn/autodiff/reduction.hpp>

#include <fempinn/autodiff/elementwise.hpp>
#include <fempinn/autodiff/fusable.hpp>
#include <fempinn/autodiff/layout.hpp>
#include <fempinn/autodiff/tape.hpp>

namespace fempinn {
namespace {

using detail::Reduction;

Tensor reduce_masked(const Tensor& x, Reduction reduction, unsigned mask, Keep keep) {
  detail::require_real(reduction == Reduction::sum ? "sum" : "max", x);
  const Shape shape = x.shape();
  Shape with_units;
  Shape without;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const bool reduced = (mask >> axis & 1) != 0;
    with_units.append(reduced ? 1 : shape[axis]);
    if (!reduced) without.append(shape[axis]);
  }
  const detail::Attributes axes(detail::ReducedAxes{reduction, static_cast<std::uint8_t>(mask)});
  const Tensor result =
      with_units == shape ? x : x.tape().record(detail::reduce_operation, {x}, {with_units, x.dtype()}, axes);
  return keep == Keep::axes ? result : reshape(result, without);
}

Tensor reduce_derivative(const detail::Adjoint& adjoint, int) {
  const Tensor& x = adjoint.inputs[0];
  const auto axes = adjoint.attributes.as<detail::ReducedAxes>();
  if (axes.reduction == Reduction::sum) return broadcast_to(adjoint.gradient, x.shape());
  const Tensor extreme = equal(x, adjoint.output);
  return extreme * (adjoint.gradient / reduce_masked(extreme, Reduction::sum, axes.mask, Keep::axes));
}

}  // namespace

const detail::Operation detail::reduce_operation{"reduce", reduce_derivative};

Tensor detail::sum_to(const Tensor& x, const Shape& shape) {
  const int added = x.shape().rank() - shape.rank();
  unsigned mask = (1U << added) - 1;
  for (int axis = 0; axis < shape.rank(); ++axis) mask |= shape[axis] == 1 ? 1U << (added + axis) : 0;
  return reshape(reduce_masked(x, Reduction::sum, mask, Keep::axes), shape);
}

Axes::Axes(std::initializer_list<int> axes) {
  for (int axis : axes) axes_.append(axis);
}

unsigned Axes::mask(const Shape& shape) const {
  unsigned mask = axes_.rank() == 0 ? (1U << shape.rank()) - 1 : 0;
  for (Index axis : axes_) mask |= 1U << detail::checked_axis("reduction", static_cast<int>(axis), shape);
  return mask;
}

Tensor sum(const Tensor& x, const Axes& axes, Keep keep) {
  return reduce_masked(x, Reduction::sum, axes.mask(x.shape()), keep);
}

Tensor mean(const Tensor& x, const Axes& axes, Keep keep) {
  const Tensor total = sum(x, axes, keep);
  return total * (static_cast<double>(total.shape().size()) / static_cast<double>(x.shape().size()));
}

Tensor max(const Tensor& x, const Axes& axes, Keep keep) {
  return reduce_masked(x, Reduction::max, axes.mask(x.shape()), keep);
}

Tensor min(const Tensor& x, const Axes& axes, Keep keep) { return -max(-x, axes, keep); }

}  // namespace fempinn
