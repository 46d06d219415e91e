// The general tensor operations, one value at a time and in float64.
#include <algorithm>

#include <fempinn/autodiff/loop.hpp>
#include <fempinn/autodiff/primitives.hpp>
#include <fempinn/cpu/tensor/any_value.hpp>
#include <fempinn/cpu/tensor/factories.hpp>
#include <fempinn/cpu/tensor/spans.hpp>

namespace fempinn::detail::cpu {
namespace {

using LoopPoint = std::array<Index, Shape::max_rank>;

/// Steps to the next point along the kept axes, or along the reduced ones. False once it is back at the first.
bool next_loop_point(const Loop& loop, bool reduced, LoopPoint& point) {
  for (int axis = loop.rank - 1; axis >= 0; --axis) {
    if ((loop.output_strides[axis] == 0) != reduced) continue;
    if (++point[axis] < loop.extents[axis]) return true;
    point[axis] = 0;
  }
  return false;
}

Index position_of(const LoopPoint& point, const Index* strides, int rank) {
  Index position = 0;
  for (int axis = 0; axis < rank; ++axis) position += point[axis] * strides[axis];
  return position;
}

double loop_value(const Loop& loop, const Buffers& buffers, const LoopPoint& point) {
  std::array<double, Loop::max_registers> registers{};
  double value = 0;
  for (const Loop::Instruction& step : std::span(loop.instructions, loop.instruction_count)) {
    if (step.opcode == Opcode::load) {
      const Loop::Input& input = loop.inputs[step.a];
      value =
          load_value(buffers.inputs[step.a], input.dtype, input.offset + position_of(point, input.strides, loop.rank));
    } else if (step.opcode == Opcode::constant) {
      value = step.value;
    } else {
      const int reads = arity(step.opcode);
      value = evaluate(step.opcode, registers[step.a], reads > 1 ? registers[step.b] : 0.0,
                       reads > 2 ? registers[step.c] : 0.0);
    }
    // A value that is kept in a register must equal the same value stored by another kernel.
    if (loop.dtype == DType::float32) value = static_cast<float>(value);
    registers[step.result] = value;
  }
  return value;
}

}  // namespace

std::unique_ptr<Kernel> reference_loop(const KernelRequest& request, ThreadPool&) {
  return make_kernel([loop = *request.loop](const Buffers& buffers) {
    const Opcode combine = opcode_of(loop.reduction);
    LoopPoint point{};
    do {
      double total = loop_value(loop, buffers, point);
      while (next_loop_point(loop, true, point))
        total = evaluate(combine, total, loop_value(loop, buffers, point), 0.0);
      store_value(buffers.output, loop.output_dtype, position_of(point, loop.output_strides, loop.rank), total);
    } while (next_loop_point(loop, false, point));
  });
}

std::unique_ptr<Kernel> reference_concatenate(const KernelRequest& request, ThreadPool&) {
  const int axis = request.attributes.as<int>();
  const std::vector<TensorType> parts(request.inputs.begin(), request.inputs.end());
  return make_kernel([axis, parts, output = request.output](const Buffers& buffers) {
    Index position = 0;
    for (Index outer = 0; outer < output.shape.outer(axis); ++outer) {
      for (std::size_t part = 0; part < parts.size(); ++part) {
        const Index run = parts[part].shape[axis] * output.shape.inner(axis);
        for (Index i = 0; i < run; ++i) {
          store_value(buffers.output, output.dtype, position++,
                      load_value(buffers.inputs[part], output.dtype, outer * run + i));
        }
      }
    }
  });
}

std::unique_ptr<Kernel> reference_gather(const KernelRequest& request, ThreadPool&) {
  const int axis = request.attributes.as<int>();
  return make_kernel([axis, extent = request.inputs[0].shape[axis], output = request.output](const Buffers& buffers) {
    const Index inner = output.shape.inner(axis);
    const Index count = output.shape[axis];
    for (Index position = 0, size = output.shape.size(); position < size; ++position) {
      const Index index = buffers.input<std::int32_t>(1)[position / inner % count];
      const Index source = (position / inner / count * extent + index) * inner + position % inner;
      store_value(buffers.output, output.dtype, position,
                  index >= 0 && index < extent ? load_value(buffers.inputs[0], output.dtype, source) : 0);
    }
  });
}

std::unique_ptr<Kernel> reference_scatter_add(const KernelRequest& request, ThreadPool&) {
  const int axis = request.attributes.as<int>();
  const Index size = request.output.shape.size();
  const auto body = [axis, size, input = request.inputs[0],
                     extent = request.output.shape[axis]](const Buffers& buffers) {
    const Index inner = input.shape.inner(axis);
    const Index count = input.shape[axis];
    auto* totals = static_cast<double*>(buffers.workspace);
    std::fill_n(totals, size, 0.0);
    for (Index position = 0, end = input.shape.size(); position < end; ++position) {
      const Index index = buffers.input<std::int32_t>(1)[position / inner % count];
      if (index < 0 || index >= extent) continue;
      totals[(position / inner / count * extent + index) * inner + position % inner] +=
          load_value(buffers.inputs[0], input.dtype, position);
    }
    for (Index position = 0; position < size; ++position) {
      store_value(buffers.output, input.dtype, position, totals[position]);
    }
  };
  return make_kernel(body, size * sizeof(double));
}

std::unique_ptr<Kernel> reference_matmul(const KernelRequest& request, ThreadPool&) {
  const auto transposed = request.attributes.as<Transposed>();
  const bool left_transposed = transposes(transposed, Transposed::left);
  const bool right_transposed = transposes(transposed, Transposed::right);
  const Index depth = request.inputs[0].shape[left_transposed ? -2 : -1];
  return make_kernel([=, output = request.output](const Buffers& buffers) {
    const Index rows = output.shape[-2];
    const Index columns = output.shape[-1];
    for (Index position = 0, size = output.shape.size(); position < size; ++position) {
      const Index batch = position / columns / rows;
      const Index i = position / columns % rows;
      const Index j = position % columns;
      double total = 0;
      for (Index k = 0; k < depth; ++k) {
        const Index left = batch * rows * depth + (left_transposed ? k * rows + i : i * depth + k);
        const Index right = batch * depth * columns + (right_transposed ? j * depth + k : k * columns + j);
        total += load_value(buffers.inputs[0], output.dtype, left) * load_value(buffers.inputs[1], output.dtype, right);
      }
      store_value(buffers.output, output.dtype, position, total);
    }
  });
}

}  // namespace fempinn::detail::cpu
