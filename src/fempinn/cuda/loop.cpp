// Turns a Loop into a Chain, and chooses its threads.
#include <fempinn/cuda/loop.hpp>

#include <algorithm>
#include <array>

#include <fempinn/autodiff/loop.hpp>
#include <fempinn/cuda/chain.hpp>

namespace fempinn::detail::cuda {
namespace {

/// For each instruction, the values that it reads. Input k is value k, and instruction k makes value max_inputs + k.
struct DataFlow {
  static constexpr int first_result = Loop::max_inputs;
  static constexpr int value_count = first_result + Loop::max_instructions;

  std::array<std::array<int, 3>, Loop::max_instructions> operands{};
  std::array<int, value_count> last_reader{};
  int result = 0;

  explicit DataFlow(const Loop& loop) {
    last_reader.fill(-1);
    std::array<int, Loop::max_registers> held{};
    for (int k = 0; k < loop.instruction_count; ++k) {
      const Loop::Instruction& instruction = loop.instructions[k];
      const std::array registers{instruction.a, instruction.b, instruction.c};
      for (int position = 0; position < arity(instruction.opcode); ++position) {
        operands[k][position] = held[registers[position]];
        last_reader[operands[k][position]] = k;
      }
      result = held[instruction.result] = instruction.opcode == Opcode::load ? instruction.a : first_result + k;
    }
    last_reader[result] = loop.instruction_count;
  }
};

/// Loads vanish, since inputs start in slots, and constants become immediates. Returns the slots that it takes.
template <class Real>
int compile_steps(const Loop& loop, Chain<Real>& chain) {
  constexpr auto latest = Chain<Real>::latest, immediate = Chain<Real>::immediate;
  const DataFlow flow(loop);
  const auto maker = [&](int value) -> const Loop::Instruction& {
    return loop.instructions[value - flow.first_result];
  };
  const auto is_constant = [&](int value) {
    return value >= flow.first_result && maker(value).opcode == Opcode::constant;
  };

  std::array<int, max_slots> busy_until{};
  busy_until.fill(-1);
  std::array<std::uint8_t, DataFlow::value_count> slot_of{};
  for (int input = 0; input < loop.input_count; ++input) {
    slot_of[input] = static_cast<std::uint8_t>(input);
    busy_until[input] = flow.last_reader[input];
  }
  int slots = loop.input_count;
  int latest_value = -1;
  const auto append = [&](Opcode opcode, std::span<const int> values, int k) {
    if (latest_value >= 0 && flow.last_reader[latest_value] > k) {
      const auto slot = std::find_if(busy_until.begin(), busy_until.end(), [&](int until) { return until < k; });
      *slot = flow.last_reader[latest_value];
      slot_of[latest_value] = static_cast<std::uint8_t>(slot - busy_until.begin());
      chain.steps[chain.step_count - 1].result = slot_of[latest_value];
      slots = std::max(slots, slot_of[latest_value] + 1);
    }
    auto& step = chain.steps[chain.step_count++] = {opcode, {latest, latest, latest}, latest, {}};
    for (std::size_t position = 0; position < values.size(); ++position) {
      const int value = values[position];
      step.operands[position] = is_constant(value) ? immediate : value == latest_value ? latest : slot_of[value];
      if (is_constant(value)) step.constants[position] = static_cast<Real>(maker(value).value);
    }
    latest_value = flow.first_result + k;
  };

  for (int k = 0; k < loop.instruction_count; ++k) {
    const Opcode opcode = loop.instructions[k].opcode;
    if (arity(opcode) > 0) append(opcode, std::span(flow.operands[k]).first(arity(opcode)), k);
  }
  if (flow.result != latest_value) append(Opcode::load, {&flow.result, 1}, loop.instruction_count);
  return slots;
}

template <class Real>
typename Chain<Real>::Array chain_array(const Loop& loop, DType dtype, Index offset, const Index* strides) {
  constexpr int lanes = Chain<Real>::lanes;
  typename Chain<Real>::Array array{nullptr, {}, dtype, false};
  std::reverse_copy(strides, strides + loop.rank, array.strides);
  array.packed = dtype == Chain<Real>::dtype && array.strides[0] == 1 && offset % lanes == 0 &&
                 std::all_of(array.strides + 1, array.strides + loop.rank, [](Index s) { return s % lanes == 0; });
  return array;
}

template <class Real>
struct CompiledLoop {
  Chain<Real> chain{};
  std::array<Index, Loop::max_inputs> input_offsets{};  ///< In bytes.
  int slots;
  Index rows = 1, terms = 1, output_size = 1;

  explicit CompiledLoop(const Loop& loop) : slots(compile_steps(loop, chain)) {
    chain.rank = loop.rank;
    chain.innermost_extent = loop.extents[loop.rank - 1];
    chain.input_count = loop.input_count;
    chain.output = chain_array<Real>(loop, loop.output_dtype, 0, loop.output_strides);
    for (int k = 0; k < loop.input_count; ++k) {
      const Loop::Input& input = loop.inputs[k];
      chain.inputs[k] = chain_array<Real>(loop, input.dtype, input.offset, input.strides);
      input_offsets[k] = input.offset * static_cast<Index>(size_of(input.dtype));
    }
    for (int axis = 0; axis < loop.rank; ++axis) {
      const Index extent = loop.extents[loop.rank - 1 - axis];
      const Index count = axis == 0 ? divide_up<Index>(extent, chain.lanes) : extent;
      const bool reduced = loop.reduction != Reduction::none && chain.output.strides[axis] == 0;
      chain.extents[axis] = Divisor(count);
      chain.reduced_axes |= unsigned{reduced} << axis;
      (reduced ? terms : rows) *= count;
      if (!reduced) output_size *= extent;
    }
  }

  Chain<Real> bound_to(const Buffers& buffers) const {
    Chain<Real> bound = chain;
    for (int k = 0; k < chain.input_count; ++k) {
      bound.inputs[k].data = const_cast<std::byte*>(buffers.input<std::byte>(k)) + input_offsets[k];
    }
    bound.output.data = buffers.output;
    return bound;
  }
};

template <class Real>
std::unique_ptr<Kernel> chain_kernel(const Loop& loop, const Gpu& gpu, std::size_t workspace_cap) {
  CompiledLoop<Real> compiled(loop);
  if (loop.reduction == Reduction::none) {
    return make_kernel([compiled, stream = gpu.stream](const Buffers& buffers) {
      stream.launch(compiled.rows, MapChain<Real>{compiled.bound_to(buffers)}, compiled.slots);
    });
  }

  const Index rows = compiled.rows, terms = compiled.terms;
  const bool terms_are_neighbours = (compiled.chain.reduced_axes & 1) != 0;
  const Team team = terms_are_neighbours || rows < gpu.busy_threads() / 2 ? gpu.team_for(rows, terms) : Team::thread;
  const Index shares = affordable_shares(team == Team::block ? gpu.shares_for(rows, terms) : 1,
                                         compiled.output_size * sizeof(double), workspace_cap);
  if (shares > 1) compiled.chain.output.dtype = DType::float64;
  return shared_reduction_kernel({shares, compiled.output_size, DType::float64, loop.output_dtype, loop.reduction}, gpu,
                                 [=, reduction = loop.reduction, stream = gpu.stream](const Buffers& buffers) {
                                   const ReduceChain<Real> body{
                                       reduction, Divisor(rows),        terms,
                                       shares,    compiled.output_size, compiled.bound_to(buffers)};
                                   stream.reduce(rows * shares, team, body, compiled.slots);
                                 });
}

}  // namespace

std::unique_ptr<Kernel> loop_kernel(const Loop& loop, const Gpu& gpu, std::size_t workspace_cap) {
  return (loop.dtype == DType::float32 ? chain_kernel<float> : chain_kernel<double>)(loop, gpu, workspace_cap);
}

void read_one_input(Loop& loop, const Loop::Input& input) {
  loop.input_count = loop.register_count = loop.instruction_count = 1;
  loop.inputs[0] = input;
  loop.instructions[0] = {Opcode::load};
}

std::unique_ptr<Kernel> shared_reduction_kernel(const SharedReduction& layout, const Gpu& gpu,
                                                std::function<void(const Buffers&)> start) {
  if (layout.shares == 1) return make_kernel(std::move(start));
  Loop loop{layout.partial, layout.output, layout.reduction, 2, {layout.shares, layout.size}, {0, 1}};
  read_one_input(loop, {layout.partial, 0, {layout.size, 1}});
  return make_kernel(
      [start = std::move(start), join = loop_kernel(loop, gpu)](const Buffers& buffers) {
        start({buffers.inputs, buffers.workspace});
        join->run({{buffers.workspace}, buffers.output});
      },
      layout.shares * layout.size * size_of(layout.partial));
}

}  // namespace fempinn::detail::cuda
