#include <fempinn/autodiff/planner.hpp>

#include <algorithm>
#include <utility>

#include <fempinn/autodiff/recomputation.hpp>

namespace fempinn::detail {
namespace {

/// Past twice the arithmetic, or after so many tries with no new low, recomputation has nothing more to give.
constexpr double most_recomputed_share = 1;
constexpr int patience = 64;

double total_cost(const Schedule& schedule) {
  double cost = 1;
  for (const Schedule::Call& call : schedule.calls) cost += call.cost;
  return cost;
}

Layout packed(const Schedule& schedule, const Schedule& original, bool reuse) {
  Layout layout{schedule, lifetimes_of(schedule, reuse)};
  layout.recomputed_calls = static_cast<int>(schedule.calls.size() - original.calls.size());
  layout.recomputed_share = total_cost(schedule) / total_cost(original) - 1;
  if (reuse) {
    layout.bytes = pack(layout.lifetimes.blocks);
  } else {
    for (Block& block : layout.lifetimes.blocks) block.offset = std::exchange(layout.bytes, layout.bytes + block.bytes);
  }
  return layout;
}

/// What `resolve` allocates. A block is in two lists, whose growth and whose headers on the heap double its span.
std::size_t resolved_bytes(const Layout& layout) {
  return layout.schedule.calls.size() * sizeof(KernelCall) +
         layout.lifetimes.blocks.size() * 4 * sizeof(std::span<std::byte>);
}

/// One entry a block, named after the first value that it holds.
void list_blocks(const Layout& layout, std::size_t base, std::vector<PlannedTensor>& tensors) {
  const Schedule& schedule = layout.schedule;
  for (int index = 0; index < static_cast<int>(schedule.calls.size()); ++index) {
    const auto list = [&](int block_index, const std::string& name, Role role, const TensorType& type) {
      if (block_index < 0) return;
      const Block& block = layout.lifetimes.blocks[block_index];
      if (block.first != index) return;
      tensors.push_back({name, role, type, base + block.offset, block.bytes, schedule.name, block.first, block.last});
    };
    const int output = schedule.calls[index].output;
    const Schedule::Value& value = schedule.values[output];
    list(layout.lifetimes.block_of_value[output], value.name, Role::activations, value.type);
    list(layout.lifetimes.workspace_of_call[index], value.name + " (workspace)", Role::workspace, {});
  }
}

}  // namespace

Layout lay_out(const Schedule& schedule, std::size_t budget, bool reuse) {
  if (!reuse) return packed(schedule, schedule, reuse);
  const double cost_limit = (1 + most_recomputed_share) * total_cost(schedule);
  Schedule current = schedule;
  std::vector<Peak> peaks;  // One a round.
  std::size_t leanest_round = 0;
  std::size_t least = unlimited;
  for (int stalled = 0; stalled < patience; ++stalled) {
    const Peak peak = peak_of(lifetimes_of(current, reuse).blocks);
    if (peak.bytes < least) {
      least = peak.bytes;
      leanest_round = peaks.size();
      stalled = 0;
      if (peak.bytes <= budget) {
        if (Layout layout = packed(current, schedule, reuse); layout.bytes <= budget) return layout;
      }
    }
    if (!recompute_one(current, peak) || total_cost(current) > cost_limit) break;
    peaks.push_back(peak);
  }
  // To go through the rounds again is cheaper than to copy the schedule at each new low.
  current = schedule;
  for (const Peak& peak : std::span(peaks).first(leanest_round)) recompute_one(current, peak);
  return packed(current, schedule, reuse);
}

MemoryPlan describe(std::span<const Layout> layouts, const Storage& storage) {
  const std::size_t base = storage.variable_bytes();
  MemoryPlan plan{.arena_bytes = base, .lower_bound_bytes = base, .setup_bytes = storage.setup_bytes()};
  for (const Storage::Entry& entry : storage.entries()) {
    plan.tensors.push_back(
        {entry.name, entry.role, entry.type, entry.offset, round_up(entry.type.bytes(), arena_alignment)});
    plan.bytes_by_role[static_cast<std::size_t>(entry.role)] += plan.tensors.back().bytes;
  }

  const auto variable_roles = plan.bytes_by_role;
  for (const Layout& layout : layouts) {
    const std::size_t first_listed = plan.tensors.size();
    list_blocks(layout, base, plan.tensors);
    plan.arena_bytes = std::max(plan.arena_bytes, base + layout.bytes);
    plan.program_bytes += resolved_bytes(layout);
    plan.recomputed_calls = std::max(plan.recomputed_calls, layout.recomputed_calls);
    plan.recomputed_share = std::max(plan.recomputed_share, layout.recomputed_share);
    for (const Schedule::Call& call : layout.schedule.calls) {
      plan.workspace_bytes = std::max(plan.workspace_bytes, call.kernel->workspace_bytes());
    }

    const Peak peak = peak_of(layout.lifetimes.blocks);
    if (base + peak.bytes <= plan.lower_bound_bytes) continue;
    plan.lower_bound_bytes = base + peak.bytes;
    plan.bytes_by_role = variable_roles;
    for (const PlannedTensor& tensor : std::span(plan.tensors).subspan(first_listed)) {
      const bool live = tensor.first <= peak.call && peak.call <= tensor.last;
      if (live) plan.bytes_by_role[static_cast<std::size_t>(tensor.role)] += tensor.bytes;
    }
  }
  return plan;
}

std::vector<KernelCall> resolve(const Layout& layout, const Storage& storage) {
  const Lifetimes& lifetimes = layout.lifetimes;
  std::byte* const shared = storage.arena() + storage.variable_bytes();
  const auto address_of = [&](int value) {
    const int variable = layout.schedule.values[value].variable;
    return variable >= 0 ? storage.arena() + storage.entries()[variable].offset
                         : shared + lifetimes.blocks[lifetimes.block_of_value[value]].offset;
  };

  std::vector<KernelCall> calls;
  calls.reserve(layout.schedule.calls.size());
  for (const Schedule::Call& call : layout.schedule.calls) {
    Buffers buffers{.output = address_of(call.output)};
    std::transform(call.inputs.begin(), call.inputs.end(), buffers.inputs.begin(), address_of);
    const int workspace = lifetimes.workspace_of_call[calls.size()];
    if (workspace >= 0) buffers.workspace = shared + lifetimes.blocks[workspace].offset;
    calls.push_back({call.kernel.get(), buffers});
  }
  for (const Block& block : lifetimes.blocks) {
    calls[block.first].born.emplace_back(shared + block.offset, block.bytes);
    calls[block.last].dying.emplace_back(shared + block.offset, block.bytes);
  }
  return calls;
}

}  // namespace fempinn::detail
