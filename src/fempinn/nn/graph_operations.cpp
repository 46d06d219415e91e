// The operations of a Graph. Stored models hold these names, so their meanings never change.
#include <algorithm>
#include <cmath>
#include <numeric>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/nn/convolution.hpp>
#include <fempinn/nn/graph.hpp>
#include <fempinn/nn/lstm_operation.hpp>
#include <fempinn/nn/upsample.hpp>

namespace fempinn {
namespace {

/// The arguments of one operation.
struct GraphCall {
  std::string_view name;
  std::span<const Tensor> inputs;
  std::span<const double> numbers;

  const Tensor& operator[](std::size_t place) const {
    if (place >= inputs.size()) detail::refuse("{}: it needs more than {} tensors", name, inputs.size());
    return inputs[place];
  }
  double number(std::size_t place) const {
    if (place >= numbers.size()) detail::refuse("{}: it needs more than {} numbers", name, numbers.size());
    return numbers[place];
  }
  int whole(std::size_t place) const {
    const double value = number(place);
    if (!(std::abs(value) < 0x1p31) || value != std::floor(value))
      detail::refuse("{}: {} is not a whole number under 2^31", name, value);
    return static_cast<int>(value);
  }
  /// The numbers from `first` on.
  Shape shape(std::size_t first = 0) const {
    if (numbers.size() > first + Shape::max_rank)
      detail::refuse("{}: a tensor has at most {} axes, not {}", name, Shape::max_rank, numbers.size() - first);
    Shape extents;
    double size = 1;
    for (std::size_t place = first; place < numbers.size(); ++place) {
      extents.append(whole(place));
      size *= std::max(std::abs(numbers[place]), 1.0);
    }
    if (size > 0x1p48) detail::refuse("{}: {} is too large", name, extents.text());
    return extents;
  }
};

/// Axis k of the result is axis order[k] of x. Where only axes of one value move, no value does.
Tensor permuted(Tensor x, const Shape& order) {
  const Shape shape = x.shape();
  std::vector<Index> present(shape.rank()), long_axes;
  std::iota(present.begin(), present.end(), 0);
  if (!std::ranges::is_permutation(order, present))
    detail::refuse("permute: {} is no order of the axes of {}", order.text(), shape.text());
  Shape result;
  for (const Index axis : order) {
    result.append(shape[static_cast<int>(axis)]);
    if (result[-1] > 1) long_axes.push_back(axis);
  }
  if (std::ranges::is_sorted(long_axes)) return reshape(x, result);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const auto from = static_cast<int>(std::ranges::find(present, order[axis]) - present.begin());
    if (from != axis) x = transpose(x, axis, from);
    std::swap(present[axis], present[from]);
  }
  return x;
}

using GraphFunction = Tensor (*)(const GraphCall&);

template <Tensor (*function)(const Tensor&)>
Tensor of_one(const GraphCall& call) {
  return function(call[0]);
}

template <Tensor (*function)(const Operand&, const Operand&)>
Tensor of_two(const GraphCall& call) {
  return function(call[0], call[1]);
}

template <Tensor (*function)(const Tensor&, const Axes&, Keep)>
Tensor over_axes(const GraphCall& call) {
  return function(call[0], Axes(call.shape()), Keep::axes);
}

const std::map<std::string_view, GraphFunction>& graph_functions() {
  using Call = const GraphCall&;
  static const std::map<std::string_view, GraphFunction> functions{
      {"negate", [](Call x) { return -x[0]; }},
      {"abs", of_one<abs>},
      {"square", of_one<square>},
      {"sqrt", of_one<sqrt>},
      {"exp", of_one<exp>},
      {"log", of_one<log>},
      {"sin", of_one<sin>},
      {"cos", of_one<cos>},
      {"tanh", of_one<tanh>},
      {"sigmoid", of_one<sigmoid>},
      {"silu", of_one<silu>},
      {"relu", of_one<relu>},
      {"detach", of_one<detach>},
      {"add", [](Call x) { return x[0] + x[1]; }},
      {"subtract", [](Call x) { return x[0] - x[1]; }},
      {"multiply", [](Call x) { return x[0] * x[1]; }},
      {"divide", [](Call x) { return x[0] / x[1]; }},
      {"pow", of_two<pow>},
      {"maximum", of_two<maximum>},
      {"minimum", of_two<minimum>},
      {"less", of_two<less>},
      {"equal", of_two<equal>},
      {"where", [](Call x) { return where(x[0], x[1], x[2]); }},
      // These two give the type of their last input.
      {"cast", [](Call x) { return cast(x[0], x[1].dtype()); }},
      {"full", [](Call x) { return x[0].tape().constant(x.number(0), x[0].dtype(), x.shape(1)); }},
      {"reshape", [](Call x) { return reshape(x[0], x.shape()); }},
      {"permute", [](Call x) { return permuted(x[0], x.shape()); }},
      {"broadcast_to", [](Call x) { return broadcast_to(x[0], x.shape()); }},
      {"slice", [](Call x) { return slice(x[0], x.whole(0), x.whole(1), x.whole(2)); }},
      {"concatenate", [](Call x) { return concatenate(x.inputs, x.whole(0)); }},
      {"gather", [](Call x) { return gather(x[0], x.whole(0), x[1]); }},
      {"sum", over_axes<sum>},
      {"mean", over_axes<mean>},
      {"max", over_axes<max>},
      {"matmul", [](Call x) { return matmul(x[0], x[1], x.whole(0) != 0 ? Transposed::right : Transposed::neither); }},
      {"convolve", [](Call x) { return convolve(x[0], x[1], x.inputs.size() > 2 ? x[2] : Tensor(), x.whole(0)); }},
      {"upsample",
       [](Call x) {
         return upsample(x[0], {x.whole(0), x.whole(1), x.whole(2)});
       }},
      {"lstm", [](Call x) { return detail::lstm(x[0], x[1], x[2], x[3]); }},
  };
  return functions;
}

}  // namespace

Tensor apply_operation(std::string_view name, std::span<const Tensor> inputs, std::span<const double> numbers) {
  const auto found = graph_functions().find(name);
  if (found == graph_functions().end()) detail::refuse("there is no operation '{}'", name);
  return found->second({name, inputs, numbers});
}

}  // namespace fempinn
