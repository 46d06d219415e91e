#include <fempinn/autodiff/fusion.hpp>

#include <algorithm>
#include <set>

#include <fempinn/autodiff/fusable.hpp>
#include <fempinn/autodiff/loop.hpp>

namespace fempinn::detail {
namespace {

bool is_view(const Node& node) {
  return is_alias(node) || node.operation == &broadcast_operation || node.operation == &transpose_operation ||
         node.operation == &slice_operation;
}

bool runs_in_loop(const Node& node) {
  return is_view(node) || node.operation == &constant_operation || node.operation == &elementwise_operation ||
         node.operation == &cast_operation || node.operation == &reduce_operation;
}

/// A loop's arithmetic at one point, in additions.
int work_of(const Loop& loop) {
  int work = 0;
  for (const Loop::Instruction& instruction : std::span(loop.instructions, loop.instruction_count)) {
    const Opcode opcode = instruction.opcode;
    const bool transcendental = (opcode >= Opcode::exp && opcode <= Opcode::sigmoid) || opcode == Opcode::power;
    work += transcendental ? 6 : arity(opcode) > 0 ? 1 : 0;
  }
  return work;
}

class Fusion {
 public:
  Fusion(const Recording& recording, bool enabled)
      : nodes_(recording.nodes), uses_(nodes_.size()), stored_(nodes_.size()), enabled_(enabled) {
    for (const Assignment& assignment : recording.assignments)
      uses_[assignment.node] = {.live = true, .in_memory = true};
    for (int index = static_cast<int>(nodes_.size()) - 1; index >= 0; --index) {
      if (uses_[index].live) pass_on_use(index);
    }
    for (int index = 0; index < static_cast<int>(nodes_.size()); ++index) {
      if (uses_[index].live) place(index);
    }
  }

  std::vector<StoredNode> result() && { return std::move(result_); }

 private:
  /// What the nodes that read a node ask of it.
  struct Use {
    bool live = false;
    bool in_memory = false;
    bool broadcast = false;  ///< A loop would compute each of its values several times.
    bool shared = false;     ///< Several loops read it.
    int loop = -1;           ///< The root of a loop that reads it.
  };

  void pass_on_use(int index) {
    const Node& node = nodes_[index];
    Use& use = uses_[index];
    const bool casts = node.operation == &cast_operation;
    // A loop computes in one type, so it rounds to float32 only as it stores, and widens only as it loads.
    const bool narrows = casts && node.type.dtype == DType::float32;
    use.in_memory |= !enabled_ || !runs_in_loop(node) || node.operation == &reduce_operation || narrows ||
                     (is_alias(node) && !keeps_axes(node, nodes_[node.inputs().back()]));
    const bool inputs_in_memory = !runs_in_loop(node) || (casts && !narrows) || (is_alias(node) && use.in_memory);
    const bool passes_through = is_view(node) && !use.in_memory;
    const int loop = use.in_memory || use.shared || use.broadcast ? index : use.loop;

    for (int input : is_alias(node) ? node.inputs().last(1) : node.inputs()) {
      Use& of_input = uses_[input];
      of_input.live = true;
      of_input.in_memory |= inputs_in_memory;
      of_input.broadcast |=
          nodes_[input].type.shape.size() < node.type.shape.size() || (passes_through && use.broadcast);
      of_input.shared |= (of_input.loop >= 0 && of_input.loop != loop) || (passes_through && use.shared);
      of_input.loop = loop;
    }
  }

  void place(int index) {
    const Node& node = nodes_[index];
    const Use& use = uses_[index];
    if (!runs_in_loop(node) || (is_alias(node) && use.in_memory)) return store(index, nullptr);
    FusedChain chain = chain_within_limits(index);
    if (use.in_memory || (!is_view(node) && !worth_repeating(chain, index))) {
      store(index, std::make_unique<FusedChain>(std::move(chain)));
    }
  }

  /// Whether each reader should compute this node for itself. It should if that reads little more than the node's own
  /// bytes and costs little, or if the node is far larger than all that it is made from.
  bool worth_repeating(const FusedChain& chain, int index) const {
    constexpr int cheap_work = 20;
    const int work = work_of(chain.loop);
    if (work == 0) return true;
    if (uses_[index].broadcast) return false;
    if (!uses_[index].shared) return true;
    std::size_t read = 0;
    for (int leaf : std::set(chain.leaves.begin(), chain.leaves.end())) read += nodes_[leaf].type.bytes();
    const std::size_t own = nodes_[index].type.bytes();
    return 2 * read <= own || (2 * read <= 3 * own && work <= cheap_work);
  }

  /// Stores inputs, the one with the longest chain first, until the node's own chain fits in a Loop.
  FusedChain chain_within_limits(int index) {
    for (;;) {
      if (std::optional<FusedChain> chain = build_loop(nodes_, stored_, index)) return *std::move(chain);
      StoredNode longest{};
      for (int input : nodes_[index].inputs()) {
        if (stored_[input] || !uses_[input].live) continue;
        auto chain = std::make_unique<FusedChain>(chain_within_limits(input));
        if (!longest.chain || chain->loop.instruction_count > longest.chain->loop.instruction_count) {
          longest = {input, std::move(chain)};
        }
      }
      if (longest.chain && !stored_[longest.node]) store(longest.node, std::move(longest.chain));
    }
  }

  void store(int index, std::unique_ptr<FusedChain> chain) {
    stored_[index] = true;
    result_.push_back({index, std::move(chain)});
  }

  std::span<const Node> nodes_;
  std::vector<Use> uses_;
  std::vector<bool> stored_;
  bool enabled_;
  std::vector<StoredNode> result_;
};

}  // namespace

std::vector<StoredNode> fuse(const Recording& recording, bool enabled) { return Fusion(recording, enabled).result(); }

}  // namespace fempinn::detail
