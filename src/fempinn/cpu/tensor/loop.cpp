// The interpreter of fused loops. loop_plan.hpp says how it goes through a box.
#include <algorithm>
#include <cstring>

#include <fempinn/autodiff/loop.hpp>
#include <fempinn/cpu/tensor/factories.hpp>
#include <fempinn/cpu/tensor/loop_plan.hpp>

namespace fempinn::detail::cpu {
namespace {

/// Enough work to be worth handing to a thread.
constexpr double loop_cycles_per_task = 4000;
/// A reduction with fewer groups than this splits each into parts.
constexpr Index max_reduction_tasks = 64;

template <class Real>
constexpr auto granule_of_ones = [] {
  std::array<Real, granule_bytes / sizeof(Real)> ones{};
  ones.fill(1);
  return ones;
}();

/// Where results go: the output, or one part's float64 copy of it.
struct LoopTarget {
  std::byte* values;
  DType dtype;
  BlockCopy from_register, from_totals;

  std::byte* at(Index position) const { return values + position * size_of(dtype); }
};

/// One thread's registers, and its place in the box.
class TileRunner {
 public:
  TileRunner(const LoopPlan& plan, const SpanFunctions& functions, const Buffers& buffers, const LoopTarget& target)
      : plan_(plan), loop_(plan.loop), functions_(functions), buffers_(buffers), target_(target) {
    for (const TileConstant& constant : plan.constants) {
      values_[constant.result] =
          plan.dtype == DType::float32 ? static_cast<const void*>(&constant.as_float32) : &constant.as_float64;
    }
  }

  /// Tiles [first, last) of one group.
  void run(Index first, Index last) {
    if (loop_.reduction == Reduction::none || (plan_.by_columns && !plan_.reduces_rows())) {
      move_to(first);
      return plan_.by_columns ? store_columns() : store_rows();
    }
    // Rows that are kept apart have a total for each value, even where the rows are then added up.
    const bool totals_by_value =
        !plan_.by_columns && plan_.kept_inner == plan_.inner && !(plan_.reduces_rows() && plan_.inner == 1);
    const Index total_rows = totals_by_value || !plan_.reduces_rows() ? plan_.rows : 1;
    auto* totals = reinterpret_cast<double*>(scratch_ + plan_.totals_scratch);
    std::fill_n(totals, total_rows * plan_.kept_inner, identity_of(loop_.reduction));

    const SpanReduction& reduce = functions_.of(loop_.reduction);
    const Index passes_per_total = plan_.inner / plan_.kept_inner;
    for (Index tile = first; tile < last; ++tile) {
      move_to(tile);
      if (plan_.by_columns) {
        for (Index total = 0, pass = 0; total < plan_.kept_inner; ++total) {
          for (Index i = 0; i < passes_per_total; ++i) reduce.rows(compute(pass++), 1, rows_, totals + total);
        }
      } else if (totals_by_value) {
        reduce.each(compute(0), lanes_, totals);
      } else if (plan_.reduces_rows()) {
        reduce.rows(compute(0), 1, lanes_, totals);
      } else {
        reduce.rows(compute(0), rows_, plan_.inner, totals);
      }
    }

    if (plan_.reduces_rows()) fold_total_rows(totals, total_rows);
    target_.from_totals(totals, target_.at(output_),
                        Block::dense((plan_.reduces_rows() ? 1 : rows_) * plan_.kept_inner));
  }

 private:
  struct Staged {
    const std::byte* from = nullptr;
    Index rows = 0;
  };

  void move_to(Index tile) {
    std::array<Index, Shape::max_rank> corner{};
    for (auto axis = plan_.tile_axes.rbegin(); axis != plan_.tile_axes.rend(); ++axis) {
      corner[axis->axis] = tile % axis->count;
      tile /= axis->count;
    }
    corner[plan_.axis] *= plan_.rows;
    rows_ = std::min(plan_.rows, loop_.extents[plan_.axis] - corner[plan_.axis]);
    lanes_ = rows_ * plan_.row_lanes();
    whole_vectors_ = (lanes_ & (plan_.granule - 1)) == 0;

    const auto position = [&](const Index* strides) {
      Index sum = 0;
      for (int axis = 0; axis <= plan_.axis; ++axis) sum += corner[axis] * strides[axis];
      return sum;
    };
    output_ = position(loop_.output_strides);
    for (int i = 0; i < loop_.input_count; ++i) {
      const Loop::Input& input = loop_.inputs[i];
      const std::byte* first =
          buffers_.input<std::byte>(i) + (input.offset + position(input.strides)) * size_of(input.dtype);
      const TileAccess access = plan_.inputs[i].access;
      const bool in_place = access == TileAccess::uniform || (access == TileAccess::dense && whole_vectors_);
      tiles_[i] = in_place ? first : stage(i, first);
    }
  }

  const std::byte* stage(int i, const std::byte* first) {
    const TileInput& input = plan_.inputs[i];
    std::byte* stage = scratch_ + input.scratch;
    if (staged_[i].from == first && staged_[i].rows >= rows_) return stage;
    staged_[i] = {first, rows_};

    Block block = input.block;
    block.rows = rows_;
    for (Index k = 0; k < std::ssize(input.block_offsets); ++k) {
      std::byte* target = stage + k * input.block_pitch;
      if (!whole_vectors_ && (k == 0 || plan_.by_columns)) pad(target);
      input.copy(first + input.block_offsets[k] * size_of(loop_.inputs[i].dtype), target, block);
    }
    return stage;
  }

  /// The spare lanes of a last vector are computed too, and rubbish there could be subnormal, which is slow.
  void pad(std::byte* values) const {
    const void* ones = plan_.dtype == DType::float32 ? static_cast<const void*>(granule_of_ones<float>.data())
                                                     : granule_of_ones<double>.data();
    std::memcpy(values + (lanes_ & -plan_.granule) * size_of(plan_.dtype), ones, granule_bytes);
  }

  /// Runs the instructions for one pass. The last one writes to `preferred`, if that is given.
  const void* compute(Index pass, void* preferred = nullptr) {
    for (int i = 0; i < loop_.input_count; ++i) {
      const TileInput& input = plan_.inputs[i];
      const int block = input.pass_blocks[pass];
      if (input.access != TileAccess::uniform) {
        values_[i] = tiles_[i] + block * input.block_pitch;
        continue;
      }
      values_[i] = tiles_[i] + input.block_offsets[block] * size_of(loop_.inputs[i].dtype);
      if (loop_.inputs[i].dtype == plan_.dtype) continue;
      input.copy(values_[i], scratch_ + input.scratch, Block::dense(1));
      values_[i] = scratch_ + input.scratch;
    }
    for (const TileStep& step : plan_.steps) {
      void* result = preferred && step.result == plan_.result ? preferred : scratch_ + step.scratch;
      step.map(values_[step.operands[0]], values_[step.operands[1]], values_[step.operands[2]], result,
               step.uniform ? 1 : lanes_, step.uniform_operands);
      values_[step.result] = result;
    }
    return values_[plan_.result];
  }

  void store_rows() {
    void* output = target_.at(output_);
    const void* result = compute(0, whole_vectors_ && target_.dtype == plan_.dtype ? output : nullptr);
    if (result != output) target_.from_register(result, output, Block::dense(lanes_));
  }

  void store_columns() {
    const SpanMap combine = functions_.map(opcode_of(loop_.reduction));
    const Index passes_per_column = plan_.inner / plan_.kept_inner;
    void* partial = scratch_ + plan_.result_scratch;
    for (Index column = 0, pass = 0; column < plan_.kept_inner; ++column) {
      const void* result = compute(pass++, partial);
      for (Index i = 1; i < passes_per_column; ++i) {
        combine(result, compute(pass++), result, partial, lanes_, 0);
        result = partial;
      }
      target_.from_register(result, target_.at(output_ + column), {rows_, 1, 1, 0, plan_.kept_inner});
    }
  }

  /// Halves the rows until one is left.
  void fold_total_rows(double* totals, Index rows) const {
    const auto each = span_functions(DType::float64).of(loop_.reduction).each;
    for (Index half = rows / 2; half > 0; rows -= half, half = rows / 2) {
      each(totals + (rows - half) * plan_.kept_inner, half * plan_.kept_inner, totals);
    }
  }

  const LoopPlan& plan_;
  const Loop& loop_;
  const SpanFunctions& functions_;
  const Buffers& buffers_;
  LoopTarget target_;

  Index rows_ = 0, lanes_ = 0, output_ = 0;
  bool whole_vectors_ = false;
  std::array<const std::byte*, Loop::max_inputs> tiles_;
  std::array<Staged, Loop::max_inputs> staged_;
  std::array<const void*, LoopPlan::max_values> values_;
  alignas(granule_bytes) std::byte scratch_[loop_scratch_bytes];
};

class LoopKernel final : public Kernel {
 public:
  LoopKernel(const KernelRequest& request, ThreadPool& pool)
      : pool_(pool),
        plan_(plan_loop(*request.loop)),
        functions_(span_functions(plan_.dtype)),
        output_size_(request.output.shape.size()),
        from_register_(block_copy(plan_.dtype, plan_.loop.output_dtype)),
        from_totals_(block_copy(DType::float64, plan_.loop.output_dtype)) {
    const Index group_points = plan_.tiles_per_group * plan_.rows * plan_.inner;
    const auto task_points = 1 + static_cast<Index>(loop_cycles_per_task / plan_.cycles_per_point);
    groups_per_task_ = divide_up(task_points, group_points);
    const auto affordable = static_cast<Index>(request.workspace_cap / (output_size_ * sizeof(double)));
    parts_ =
        std::min({group_points / task_points, max_reduction_tasks / plan_.groups, plan_.tiles_per_group, affordable});
  }

  std::size_t workspace_bytes() const override { return parts_ > 1 ? parts_ * output_size_ * sizeof(double) : 0; }

  void run(const Buffers& buffers) const override {
    if (parts_ > 1) return run_in_parts(buffers);
    const LoopTarget output{buffers.result<std::byte>(), plan_.loop.output_dtype, from_register_, from_totals_};
    pool_.for_ranges(plan_.groups, groups_per_task_, [&](Index first, Index last) {
      TileRunner runner(plan_, functions_, buffers, output);
      const Index tiles = plan_.tiles_per_group;
      for (Index group = first; group < last; ++group) runner.run(group * tiles, (group + 1) * tiles);
    });
  }

 private:
  void run_in_parts(const Buffers& buffers) const {
    auto* partials = static_cast<double*>(buffers.workspace);
    pool_.for_each(plan_.groups * parts_, [&](Index task, int) {
      const LoopTarget partial{reinterpret_cast<std::byte*>(partials + task % parts_ * output_size_), DType::float64,
                               nullptr, block_copy(DType::float64, DType::float64)};
      const Index tiles = plan_.tiles_per_group;
      TileRunner(plan_, functions_, buffers, partial).run(task * tiles / parts_, (task + 1) * tiles / parts_);
    });
    const auto each = span_functions(DType::float64).of(plan_.loop.reduction).each;
    for (Index part = 1; part < parts_; ++part) each(partials + part * output_size_, output_size_, partials);
    from_totals_(partials, buffers.output, Block::dense(output_size_));
  }

  ThreadPool& pool_;
  LoopPlan plan_;
  const SpanFunctions& functions_;
  Index output_size_;
  BlockCopy from_register_, from_totals_;
  Index groups_per_task_;
  Index parts_;
};

}  // namespace

std::unique_ptr<Kernel> tuned_loop(const KernelRequest& request, ThreadPool& pool) {
  return std::make_unique<LoopKernel>(request, pool);
}

}  // namespace fempinn::detail::cpu
