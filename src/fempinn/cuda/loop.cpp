// Turns a Loop into a Chain, and chooses its threads.
#include <fempinn/cuda/loop.hpp>

#include <algorithm>
#include <array>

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
class ChainKernel final : public Kernel {
 public:
  ChainKernel(const Loop& loop, const Gpu& gpu) : stream_(gpu.stream), reduction_(loop.reduction) {
    chain_.rank = loop.rank;
    chain_.innermost_extent = loop.extents[loop.rank - 1];
    chain_.input_count = loop.input_count;
    chain_.output = chain_array<Real>(loop, loop.output_dtype, 0, loop.output_strides);
    for (int k = 0; k < loop.input_count; ++k) {
      const Loop::Input& input = loop.inputs[k];
      chain_.inputs[k] = chain_array<Real>(loop, input.dtype, input.offset, input.strides);
      input_offsets_[k] = input.offset * static_cast<Index>(size_of(input.dtype));
    }
    slots_ = compile_steps(loop, chain_);

    for (int axis = 0; axis < loop.rank; ++axis) {
      const Index extent = loop.extents[loop.rank - 1 - axis];
      const Index count = axis == 0 ? divide_up<Index>(extent, chain_.lanes) : extent;
      const bool reduced = reduction_ != Reduction::none && chain_.output.strides[axis] == 0;
      chain_.extents[axis] = Divisor(count);
      chain_.reduced_axes |= unsigned{reduced} << axis;
      (reduced ? terms_ : rows_) *= count;
      if (!reduced) output_size_ *= extent;
    }
    if (reduction_ != Reduction::none) share_out(loop, gpu);
  }

  std::size_t workspace_bytes() const override { return second_pass_ ? shares_ * output_size_ * sizeof(double) : 0; }

  void run(const Buffers& buffers) const override {
    Chain<Real> chain = chain_;
    for (int k = 0; k < chain.input_count; ++k) {
      chain.inputs[k].data = const_cast<std::byte*>(buffers.input<std::byte>(k)) + input_offsets_[k];
    }
    chain.output.data = second_pass_ ? buffers.workspace : buffers.output;
    if (reduction_ == Reduction::none) return stream_.launch(rows_, MapChain<Real>{chain}, slots_);
    const ReduceChain<Real> body{reduction_, Divisor(rows_), terms_, shares_, output_size_, chain};
    stream_.reduce(rows_ * shares_, team_, body, slots_);
    if (second_pass_) second_pass_->run({{buffers.workspace}, buffers.output});
  }

 private:
  void share_out(const Loop& loop, const Gpu& gpu) {
    const bool terms_are_neighbours = (chain_.reduced_axes & 1) != 0;
    team_ = terms_are_neighbours || rows_ < gpu.busy_threads() / 2 ? gpu.team_for(rows_, terms_) : Team::thread;
    // Up to four terms a thread are over sooner than a second launch.
    constexpr Index block = static_cast<int>(Team::block);
    if (team_ != Team::block || terms_ <= 4 * block) return;
    shares_ =
        std::min({gpu.busy_threads() * 2 / (std::max<Index>(rows_, 1) * block), divide_up(terms_, block), 4 * block});
    shares_ = std::max<Index>(shares_, 1);
    if (shares_ == 1) return;
    chain_.output.dtype = DType::float64;
    second_pass_ = join_shares_kernel(reduction_, DType::float64, loop.output_dtype, shares_, output_size_, gpu);
  }

  Stream stream_;
  Reduction reduction_;
  Chain<Real> chain_{};
  std::array<Index, Loop::max_inputs> input_offsets_{};  ///< In bytes.
  int slots_;
  Index rows_ = 1, terms_ = 1, shares_ = 1, output_size_ = 1;
  Team team_ = Team::thread;
  std::unique_ptr<Kernel> second_pass_;
};

}  // namespace

std::unique_ptr<Kernel> loop_kernel(const Loop& loop, const Gpu& gpu) {
  if (loop.dtype == DType::float32) return std::make_unique<ChainKernel<float>>(loop, gpu);
  return std::make_unique<ChainKernel<double>>(loop, gpu);
}

std::unique_ptr<Kernel> join_shares_kernel(Reduction reduction, DType input, DType output, Index shares, Index size,
                                           const Gpu& gpu) {
  Loop loop{input, output, reduction, 2, {shares, size}, {0, 1}};
  loop.inputs[loop.input_count++] = {input, 0, {size, 1}};
  loop.register_count = 1;
  loop.instructions[loop.instruction_count++] = {Opcode::load};
  return loop_kernel(loop, gpu);
}

}  // namespace fempinn::detail::cuda
