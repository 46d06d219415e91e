#include <fempinn/autodiff/loop_builder.hpp>

#include <algorithm>
#include <bit>

#include <fempinn/autodiff/fusable.hpp>
#include <fempinn/autodiff/loop.hpp>
#include <fempinn/autodiff/primitives.hpp>

namespace fempinn::detail {
namespace {

/// Where a loop's point lies along one axis of a node: at `start`, plus its position along the loop's `axis`, if any.
struct Coordinate {
  int axis = -1;
  Index start = 0;
  bool operator==(const Coordinate&) const = default;
};
using Position = std::array<Coordinate, Shape::max_rank>;

/// The position in a node's input that a position in the node reads.
Position position_in_input(const Node& node, const Node& input, Position position) {
  const Shape& from = input.type.shape;
  const Shape& to = node.type.shape;
  if (node.operation == &transpose_operation) {
    const auto axes = node.attributes.as<AxisPair>();
    std::swap(position[axes.first], position[axes.second]);
    return position;
  }
  if (node.operation == &slice_operation) {
    const auto start = node.attributes.as<SliceStart>();
    position[start.axis].start += start.begin;
    return position;
  }
  Position result;
  for (int axis = 0, next = 0; axis < from.rank(); ++axis) {
    if (from[axis] == 1) continue;
    if (is_alias(node)) {
      while (to[next] == 1) ++next;
      result[axis] = position[next++];
    } else {
      result[axis] = position[axis + to.rank() - from.rank()];
    }
  }
  return result;
}

class LoopBuilder {
 public:
  LoopBuilder(std::span<const Node> nodes, const std::vector<bool>& stored) : nodes_(nodes), stored_(stored) {}

  std::optional<FusedChain> build(int root) {
    const Node& node = nodes_[root];
    const bool reduces = node.operation == &reduce_operation;
    const Node& first = node.input_count > 0 ? nodes_[node.inputs()[0]] : node;
    const Shape& box = (reduces ? first : node).type.shape;
    Loop& loop = chain_.loop;
    loop.output_dtype = node.type.dtype;
    loop.dtype = node.operation == &cast_operation ? DType::float64 : node.type.dtype;
    loop.reduction = reduces ? node.attributes.as<ReducedAxes>().reduction : Reduction::none;
    loop.rank = box.rank();

    Position origin;
    for (int axis = 0; axis < box.rank(); ++axis) {
      loop.extents[axis] = box[axis];
      loop.output_strides[axis] = node.type.shape[axis] == 1 ? 0 : node.type.shape.inner(axis);
      if (box[axis] != 1) origin[axis].axis = axis;
    }
    if (reduces) {
      visit(node.inputs()[0], origin);
    } else {
      expand(node, origin);
    }
    if (overflowed_ || !allocate_registers()) return std::nullopt;
    merge_axes();
    return chain_;
  }

 private:
  struct Visit {
    int node;
    Position position;
    std::uint8_t instruction;
  };

  /// Until registers are allocated, an instruction names its operands by the instructions that make them.
  std::uint8_t append(const Loop::Instruction& instruction) {
    Loop& loop = chain_.loop;
    overflowed_ |= loop.instruction_count == Loop::max_instructions;
    if (overflowed_) return 0;
    loop.instructions[loop.instruction_count] = instruction;
    return static_cast<std::uint8_t>(loop.instruction_count++);
  }

  std::uint8_t visit(int node, const Position& position) {
    if (overflowed_) return 0;
    for (const Visit& earlier : visits_) {
      if (earlier.node == node && earlier.position == position) return earlier.instruction;
    }
    const std::uint8_t instruction = stored_[node] ? load(node, position) : expand(nodes_[node], position);
    visits_.push_back({node, position, instruction});
    return instruction;
  }

  std::uint8_t load(int node, const Position& position) {
    Loop& loop = chain_.loop;
    overflowed_ |= loop.input_count == Loop::max_inputs;
    if (overflowed_) return 0;
    const TensorType& type = nodes_[node].type;
    Loop::Input& input = loop.inputs[loop.input_count];
    input.dtype = type.dtype;
    for (int axis = 0; axis < type.shape.rank(); ++axis) {
      input.offset += position[axis].start * type.shape.inner(axis);
      if (position[axis].axis >= 0) input.strides[position[axis].axis] = type.shape.inner(axis);
    }
    chain_.leaves.push_back(node);
    return append({.opcode = Opcode::load, .a = static_cast<std::uint8_t>(loop.input_count++)});
  }

  std::uint8_t expand(const Node& node, const Position& position) {
    const auto operand = [&](int input) { return visit(input, position_in_input(node, nodes_[input], position)); };
    if (node.operation == &constant_operation) {
      return append({.opcode = Opcode::constant, .value = node.attributes.as<double>()});
    }
    if (node.operation != &elementwise_operation) return operand(node.inputs().back());

    // Constants are visited last, so that a long chain does not hold a register for each of its own.
    std::array<std::uint8_t, 3> operands{};
    for (bool constants : {false, true}) {
      for (int k = 0; k < node.input_count; ++k) {
        const int input = node.input_nodes[k];
        if ((nodes_[input].operation == &constant_operation) == constants) operands[k] = operand(input);
      }
    }
    return append({.opcode = node.attributes.as<Opcode>(), .a = operands[0], .b = operands[1], .c = operands[2]});
  }

  bool allocate_registers() {
    Loop& loop = chain_.loop;
    const auto operands = [&](int index) {
      Loop::Instruction& instruction = loop.instructions[index];
      return std::array{&instruction.a, &instruction.b, &instruction.c};
    };
    std::array<int, Loop::max_instructions> last_use{};
    for (int index = 0; index < loop.instruction_count; ++index) {
      for (int k = 0; k < arity(loop.instructions[index].opcode); ++k) last_use[*operands(index)[k]] = index;
    }
    unsigned taken = 0;
    for (int index = 0; index < loop.instruction_count; ++index) {
      for (int k = 0; k < arity(loop.instructions[index].opcode); ++k) {
        std::uint8_t& operand = *operands(index)[k];
        const bool dies = last_use[operand] == index;
        operand = loop.instructions[operand].result;
        if (dies) taken &= ~(1U << operand);
      }
      const int free = std::countr_one(taken);
      if (free == Loop::max_registers) return false;
      taken |= 1U << free;
      loop.instructions[index].result = static_cast<std::uint8_t>(free);
      loop.register_count = std::max(loop.register_count, free + 1);
    }
    return true;
  }

  void merge_axes() {
    Loop& loop = chain_.loop;
    std::vector<Index*> arrays{loop.output_strides};
    for (int k = 0; k < loop.input_count; ++k) arrays.push_back(loop.inputs[k].strides);

    int rank = 0;
    for (int axis = 0; axis < loop.rank; ++axis) {
      const Index extent = loop.extents[axis];
      if (extent == 1) continue;
      const auto continues = [&](const Index* strides) { return strides[rank - 1] == strides[axis] * extent; };
      if (rank > 0 && std::all_of(arrays.begin(), arrays.end(), continues)) {
        loop.extents[rank - 1] *= extent;
      } else {
        loop.extents[rank++] = extent;
      }
      for (Index* strides : arrays) strides[rank - 1] = strides[axis];
    }
    if (rank == 0) {  // One point.
      loop.extents[rank++] = 1;
      for (Index* strides : arrays) strides[0] = 1;
    }
    loop.rank = rank;
    std::fill(loop.extents + rank, std::end(loop.extents), 1);
    for (Index* strides : arrays) std::fill(strides + rank, strides + Shape::max_rank, 0);
  }

  std::span<const Node> nodes_;
  const std::vector<bool>& stored_;
  FusedChain chain_{};
  std::vector<Visit> visits_;
  bool overflowed_ = false;
};

}  // namespace

const Operation loop_operation{"loop"};

bool is_alias(const Node& node) {
  return node.operation == &reshape_operation || node.operation == &symmetric_map_operation;
}

bool keeps_axes(const Node& alias, const Node& source) {
  const auto without_units = [](const Shape& shape) {
    Shape squeezed;
    for (Index extent : shape) {
      if (extent != 1) squeezed.append(extent);
    }
    return squeezed;
  };
  return without_units(alias.type.shape) == without_units(source.type.shape);
}

std::optional<FusedChain> build_loop(std::span<const Node> nodes, const std::vector<bool>& stored, int root) {
  return LoopBuilder(nodes, stored).build(root);
}

}  // namespace fempinn::detail
