#include <fempinn/cpu/tensor/loop_plan.hpp>

#include <algorithm>
#include <numeric>
#include <optional>
#include <span>
#include <utility>

#include <fempinn/autodiff/loop.hpp>

namespace fempinn::detail::cpu {
namespace {

/// Bytes in a register: a few of them and the tile's inputs stay in the first-level cache.
constexpr Index row_register_bytes = 4096;
constexpr Index column_register_bytes = 1024;
constexpr Index max_passes = 512;

bool is_reduced(const Loop& loop, int axis) {
  return loop.reduction != Reduction::none && loop.output_strides[axis] == 0;
}

/// Axes [first, last), the kept ones before the reduced ones.
std::vector<int> kept_axes_first(const Loop& loop, int first, int last) {
  std::vector<int> axes;
  for (const bool reduced : {false, true}) {
    for (int axis = first; axis < last; ++axis) {
      if (is_reduced(loop, axis) == reduced) axes.push_back(axis);
    }
  }
  return axes;
}

/// Where an input is the same along an outer axis, as in a product of matrices at many points, all that reads one tile
/// of it is done while that is in the cache.
std::vector<int> order_of_tiles(const Loop& loop, int axis) {
  std::vector<int> axes = kept_axes_first(loop, 0, axis + 1);
  const auto is_read_again = [&](const Loop::Input& input) {
    return input.strides[axis] != 0 && std::count(input.strides, input.strides + axis, 0) > 0;
  };
  Index tiles = 1;
  for (int outer = 0; outer < axis; ++outer) tiles *= loop.extents[outer];
  if (!is_reduced(loop, axis) && tiles <= max_passes &&
      std::any_of(loop.inputs, loop.inputs + loop.input_count, is_read_again)) {
    const auto own = std::ranges::find(axes, axis);
    std::rotate(axes.begin(), own, own + 1);
  }
  return axes;
}

/// An input's offset at each point of some axes, the last of them running fastest.
std::vector<Index> offsets_over(const Loop& loop, const Loop::Input& input, std::span<const int> axes) {
  std::vector<Index> offsets{0};
  for (const int axis : axes) {
    std::vector<Index> finer;
    finer.reserve(offsets.size() * loop.extents[axis]);
    for (const Index offset : offsets) {
      for (Index i = 0; i < loop.extents[axis]; ++i) finer.push_back(offset + i * input.strides[axis]);
    }
    offsets = std::move(finer);
  }
  return offsets;
}

/// With room to spare, so that registers do not fall on the same sets of the cache.
Index register_pitch(const LoopPlan& plan) {
  return (divide_up(plan.rows * plan.row_lanes(), plan.granule) + 1) * granule_bytes;
}

Index take_scratch(LoopPlan& plan, Index bytes) {
  plan.scratch_bytes += round_up(bytes, granule_bytes);
  return plan.scratch_bytes - round_up(bytes, granule_bytes);
}

TileInput input_by_rows(LoopPlan& plan, const Loop::Input& source) {
  const Loop& loop = plan.loop;
  // A block's columns are the last axes, as many as this input walks as one.
  Block block{0, 1, source.strides[plan.axis], source.strides[loop.rank - 1], plan.inner};
  int end = loop.rank;
  while (end > plan.axis + 1 && source.strides[end - 1] == block.columns * block.source_column) {
    block.columns *= loop.extents[--end];
  }
  std::vector<int> between(end - plan.axis - 1);
  std::iota(between.begin(), between.end(), plan.axis + 1);

  TileAccess access = TileAccess::staged;
  if (between.empty() && block.source_row == block.columns * block.source_column) {
    if (block.source_column == 0) access = TileAccess::uniform;
    if (block.source_column == 1 && source.dtype == plan.dtype) access = TileAccess::dense;
  }
  return {access,
          block_copy(source.dtype, plan.dtype),
          take_scratch(plan, access == TileAccess::uniform ? granule_bytes : register_pitch(plan)),
          block,
          offsets_over(loop, source, between),
          block.columns * granule_bytes / plan.granule,
          {0}};
}

TileInput input_by_columns(LoopPlan& plan, const Loop::Input& source) {
  const std::vector<Index> pass_offsets =
      offsets_over(plan.loop, source, kept_axes_first(plan.loop, plan.axis + 1, plan.loop.rank));
  std::vector<Index> distinct = pass_offsets;
  std::sort(distinct.begin(), distinct.end());
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  std::vector<int> pass_blocks;
  pass_blocks.reserve(pass_offsets.size());
  for (const Index offset : pass_offsets) {
    pass_blocks.push_back(
        static_cast<int>(std::lower_bound(distinct.begin(), distinct.end(), offset) - distinct.begin()));
  }

  const Index stride = source.strides[plan.axis];
  const Index scratch = take_scratch(plan, stride == 0 ? granule_bytes : std::ssize(distinct) * register_pitch(plan));
  return {stride == 0 ? TileAccess::uniform : TileAccess::staged,
          block_copy(source.dtype, plan.dtype),
          scratch,
          {0, 1, stride, 0, 1},
          std::move(distinct),
          register_pitch(plan),
          std::move(pass_blocks)};
}

/// Loads and constants become names for values that are already somewhere, and what is the same all over a pass is
/// computed once.
void plan_steps(LoopPlan& plan) {
  const Loop& loop = plan.loop;
  const SpanFunctions& functions = span_functions(plan.dtype);
  const Index registers = take_scratch(plan, loop.register_count * register_pitch(plan));
  std::array<int, Loop::max_registers> value_in{};
  std::array<bool, LoopPlan::max_values> uniform{};
  for (int i = 0; i < loop.input_count; ++i) uniform[i] = plan.inputs[i].access == TileAccess::uniform;

  for (int i = 0; i < loop.instruction_count; ++i) {
    const Loop::Instruction& instruction = loop.instructions[i];
    plan.result = instruction.opcode == Opcode::load ? instruction.a : Loop::max_inputs + i;
    if (instruction.opcode == Opcode::constant) {
      plan.constants.push_back({plan.result, instruction.value, static_cast<float>(instruction.value)});
      uniform[plan.result] = true;
    } else if (instruction.opcode != Opcode::load) {
      TileStep step{functions.map(instruction.opcode), plan.result, {}, 0, true, 0};
      const std::array read{instruction.a, instruction.b, instruction.c};
      const int reads = arity(instruction.opcode);
      for (int k = 0; k < 3; ++k) step.operands[k] = value_in[read[k < reads ? k : 0]];
      for (int k = 0; k < reads; ++k) step.uniform_operands |= unsigned{uniform[step.operands[k]]} << k;
      step.uniform = uniform[plan.result] = step.uniform_operands == (1U << reads) - 1;
      step.scratch =
          step.uniform ? take_scratch(plan, granule_bytes) : registers + instruction.result * register_pitch(plan);
      plan.steps.push_back(step);
    }
    value_in[instruction.result] = plan.result;
  }

  if (uniform[plan.result]) {
    const int single = std::exchange(plan.result, LoopPlan::max_values - 1);
    plan.steps.push_back({functions.map(Opcode::load), plan.result, {single, single, single}, 1, false, registers});
  }
}

std::optional<LoopPlan> tile_loop(const Loop& loop, int axis, bool by_columns, Index register_bytes) {
  LoopPlan plan{.loop = loop,
                .axis = axis,
                .inner = 1,
                .kept_inner = 1,
                .by_columns = by_columns,
                .groups = 1,
                .tiles_per_group = 1};
  plan.dtype = loop.dtype == DType::float32 ? DType::float32 : DType::float64;
  plan.granule = granule_bytes / static_cast<Index>(size_of(plan.dtype));
  for (int inner = axis + 1; inner < loop.rank; ++inner) {
    plan.inner *= loop.extents[inner];
    if (!is_reduced(loop, inner)) plan.kept_inner *= loop.extents[inner];
  }
  const bool mixed_rows = plan.kept_inner != 1 && plan.kept_inner != plan.inner;
  if (by_columns ? plan.inner == 1 || plan.inner > max_passes : mixed_rows) return {};

  plan.rows = std::min(loop.extents[axis], register_bytes / granule_bytes * plan.granule / plan.row_lanes());
  if (plan.rows == 0) return {};
  const Index rows_of_whole_vectors = plan.granule / std::gcd(plan.granule, plan.row_lanes());
  if (plan.rows < loop.extents[axis] && plan.rows > rows_of_whole_vectors)
    plan.rows -= plan.rows % rows_of_whole_vectors;

  for (const int outer : order_of_tiles(loop, axis)) {
    const Index count = divide_up(loop.extents[outer], outer == axis ? plan.rows : 1);
    if (count > 1) plan.tile_axes.push_back({outer, count});
    (is_reduced(loop, outer) ? plan.tiles_per_group : plan.groups) *= count;
  }
  // Totals for every row of every pass would not stay in the cache.
  if (by_columns && !plan.reduces_rows() && plan.tiles_per_group > 1) return {};

  for (const Loop::Input& input : std::span(loop.inputs, loop.input_count)) {
    plan.inputs.push_back(by_columns ? input_by_columns(plan, input) : input_by_rows(plan, input));
  }
  plan_steps(plan);
  plan.result_scratch = take_scratch(plan, register_pitch(plan));
  plan.totals_scratch =
      take_scratch(plan, (by_columns ? plan.kept_inner : plan.rows * plan.inner) * Index{sizeof(double)});
  if (plan.scratch_bytes > loop_scratch_bytes) return {};
  return plan;
}

double cycles_per_point(const LoopPlan& plan) {
  constexpr double per_tile = 60, per_call = 12, per_run = 3, per_granule = 2;
  const auto rows = static_cast<double>(plan.rows);
  const auto granules = static_cast<double>(divide_up(plan.rows * plan.row_lanes(), plan.granule));
  const auto run_cycles = [&](Index length) {
    return per_run + per_granule * static_cast<double>(length) / static_cast<double>(plan.granule);
  };

  double cycles = per_tile + static_cast<double>(plan.passes() * (std::ssize(plan.steps) + 1)) *
                                 (per_call + per_granule * granules);
  for (const TileInput& input : plan.inputs) {
    if (input.access != TileAccess::staged) continue;
    const Block& block = input.block;
    const bool in_runs = block.source_column <= 1 && block.columns >= 4;
    const double per_row = in_runs ? run_cycles(block.columns) : static_cast<double>(block.columns);
    // A stage is kept while the tiles that follow read the same values.
    const Index uses = block.source_row == 0 ? divide_up(plan.loop.extents[plan.axis], plan.rows) : 1;
    cycles += static_cast<double>(input.block_offsets.size()) * (per_call + rows * per_row) / static_cast<double>(uses);
  }
  if (!plan.reduces_rows()) {
    if (plan.by_columns) cycles += rows * static_cast<double>(plan.kept_inner);
    if (!plan.by_columns && plan.kept_inner < plan.inner)
      cycles += rows * (2 * per_run + run_cycles(plan.inner) + static_cast<double>(plan.inner % 8));
  }
  return cycles / (rows * static_cast<double>(plan.inner));
}

}  // namespace

LoopPlan plan_loop(const Loop& loop) {
  // Rows of single values always fit.
  LoopPlan best = *tile_loop(loop, loop.rank - 1, false, row_register_bytes);
  const auto consider = [&](std::optional<LoopPlan> plan) {
    if (plan && cycles_per_point(*plan) < cycles_per_point(best)) best = std::move(*plan);
  };
  for (int axis = 0; axis < loop.rank - 1; ++axis) {
    consider(tile_loop(loop, axis, false, row_register_bytes));
    consider(tile_loop(loop, axis, true, column_register_bytes));
    consider(tile_loop(loop, axis, true, column_register_bytes / 4));
  }
  best.cycles_per_point = cycles_per_point(best);
  return best;
}

}  // namespace fempinn::detail::cpu
