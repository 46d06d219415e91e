#include <fempinn/autodiff/lowering.hpp>

#include <algorithm>

#include <fempinn/autodiff/fusable.hpp>
#include <fempinn/autodiff/fusion.hpp>
#include <fempinn/autodiff/loop.hpp>
#include <fempinn/autodiff/primitives.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/process_memory.hpp>

namespace fempinn::detail {
namespace {

/// As "layer 2: convolution", or "layer 2 (backward): multiply".
std::string tensor_name(const Node& node) {
  std::string operation = node.operation->name;
  if (node.operation == &elementwise_operation) operation = name_of(node.attributes.as<Opcode>());
  std::string place = node.label;
  if (node.in_backward_pass) place += place.empty() ? "backward" : " (backward)";
  return place.empty() ? operation : place + ": " + operation;
}

bool contains(const std::vector<int>& values, int value) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

/// A variable may be empty, as a table of some operation, but the kernels of primitives.hpp count on having work.
void require_values(const std::string& name, const KernelRequest& request) {
  const Operation* operation = request.operation;
  const auto is_empty = [](const TensorType& type) { return type.shape.size() == 0; };
  bool empty = false;
  if (const Loop* loop = request.loop) {
    empty = std::count(loop->extents, loop->extents + loop->rank, 0) > 0;
  } else if (operation == &concatenate_operation || operation == &gather_operation ||
             operation == &scatter_add_operation || operation == &matmul_operation) {
    empty = std::any_of(request.inputs.begin(), request.inputs.end(), is_empty);
  }
  if (empty) refuse("'{}' of shape {} works on a tensor that has no values", name, request.output.shape.text());
}

class Lowering {
 public:
  Lowering(const Recording& recording, const Storage& storage, const EngineOptions& options)
      : nodes_(recording.nodes), storage_(storage), workspace_cap_(options.workspace_cap), value_of_(nodes_.size()) {
    for (const StoredNode& stored : fuse(recording, options.fuse)) value_of_[stored.node] = value_for(stored);
    assign(recording.assignments);
  }

  Schedule result() && { return std::move(schedule_); }

 private:
  int value_for(const StoredNode& stored) {
    const Node& node = nodes_[stored.node];
    if (stored.chain) return call_loop(node, *stored.chain);
    if (is_alias(node)) return value_of_[node.inputs().back()];
    if (node.operation == &variable_operation) {
      const int variable = node.attributes.as<int>();
      return add_value({storage_.entries()[variable].name, node.type, 0, variable});
    }
    return call_on_nodes(node, *node.operation, node.inputs(), nullptr);
  }

  int add_value(Schedule::Value value) {
    schedule_.values.push_back(std::move(value));
    return static_cast<int>(schedule_.values.size()) - 1;
  }

  int call(std::string name, const KernelRequest& request, std::vector<int> inputs) {
    require_values(name, request);
    std::shared_ptr<const Kernel> kernel = storage_.backend().prepare(request);
    if (kernel->workspace_bytes() > workspace_cap_) {
      fail(Failure::memory, "'{}' of shape {} needs a workspace of {} ({} bytes) at least, and the cap is {}", name,
           request.output.shape.text(), bytes_text(kernel->workspace_bytes()), kernel->workspace_bytes(),
           bytes_text(workspace_cap_));
    }
    const std::size_t bytes =
        round_up(request.output.bytes(), arena_alignment) + round_up(kernel->reserve_bytes(), arena_alignment);
    const int output = add_value({std::move(name), request.output, bytes});
    const double cost = request.operation->cost ? request.operation->cost(request.inputs, request.output)
                                                : static_cast<double>(request.output.shape.size());
    schedule_.calls.push_back({std::move(kernel), std::move(inputs), output, {}, cost});
    return output;
  }

  int call_on_nodes(const Node& node, const Operation& operation, std::span<const int> inputs, const Loop* loop) {
    std::vector<TensorType> types;
    std::vector<int> values;
    for (int input : inputs) {
      types.push_back(nodes_[input].type);
      values.push_back(value_of_[input]);
    }
    return call(tensor_name(node), {&operation, node.attributes, types, node.type, loop, workspace_cap_},
                std::move(values));
  }

  int call_loop(const Node& node, const FusedChain& chain) {
    const Loop& loop = chain.loop;
    const int output = call_on_nodes(node, loop_operation, chain.leaves, &loop);
    Schedule::Call& made = schedule_.calls.back();
    made.cost = 2 * loop.instruction_count;
    for (int axis = 0; axis < loop.rank; ++axis) made.cost *= static_cast<double>(loop.extents[axis]);
    if (loop.reduction != Reduction::none) return output;

    made.overwritable = made.inputs;
    for (int k = 0; k < loop.input_count; ++k) {
      const Loop::Input& input = loop.inputs[k];
      const bool walked_alike = input.dtype == loop.output_dtype && input.offset == 0 &&
                                nodes_[chain.leaves[k]].type.bytes() == node.type.bytes() &&
                                std::equal(input.strides, input.strides + loop.rank, loop.output_strides);
      if (!walked_alike) std::erase(made.overwritable, made.inputs[k]);
    }
    return output;
  }

  int copy(int value) {
    const TensorType type = schedule_.values[value].type;
    const TensorType flat{{type.shape.size()}, type.dtype};
    return call("copy of " + schedule_.values[value].name,
                {&concatenate_operation, Attributes(0), std::span(&flat, 1), flat, nullptr, workspace_cap_}, {value});
  }

  /// Whether the kernel that makes `value` can write it straight into the variable, whose old value is then lost.
  bool can_live_in(int value, int variable) const {
    const Schedule::Value& made = schedule_.values[value];
    if (made.variable >= 0 || made.bytes != round_up(made.type.bytes(), arena_alignment)) return false;
    for (auto call = schedule_.calls.rbegin();; ++call) {
      for (int input : call->inputs) {
        if (schedule_.values[input].variable != variable) continue;
        if (call->output != value || !contains(call->overwritable, input)) return false;
      }
      if (call->output == value) return true;
    }
  }

  void assign(const std::vector<Assignment>& assignments) {
    // Old values of variables are copied first, so that exchanging two of them works.
    std::vector<int> sources;
    for (const Assignment& assignment : assignments) {
      const int value = value_of_[assignment.node];
      sources.push_back(schedule_.values[value].variable >= 0 ? copy(value) : value);
    }
    for (std::size_t k = 0; k < assignments.size(); ++k) {
      const int variable = assignments[k].variable;
      const int value = can_live_in(sources[k], variable) ? sources[k] : copy(sources[k]);
      schedule_.values[value].variable = variable;
    }
  }

  std::span<const Node> nodes_;
  const Storage& storage_;
  std::size_t workspace_cap_;
  std::vector<int> value_of_;
  Schedule schedule_;
};

/// A call that is the last to read a large value, and gives a small one, goes before any few calls that have nothing to
/// do with it. So a layer's input is let go after its weight gradient, before the input's own gradient is made.
void release_early(Schedule& schedule) {
  constexpr std::ptrdiff_t reach = 2;
  std::vector<int> readers(schedule.values.size());
  for (const Schedule::Call& call : schedule.calls) {
    for (const int input : call.inputs) ++readers[input];
  }
  for (auto call = schedule.calls.begin(); call != schedule.calls.end(); ++call) {
    const Schedule::Value& made = schedule.values[call->output];
    int released = -1;
    for (const int input : call->inputs) {
      const Schedule::Value& read = schedule.values[input];
      if (--readers[input] == 0 && released < 0 && read.variable < 0 && read.bytes > 4 * made.bytes) released = input;
    }
    if (released < 0 || made.variable >= 0) continue;
    const auto is_apart = [&](const Schedule::Call& other) {
      return !contains(call->inputs, other.output) && !contains(other.inputs, released);
    };
    auto place = call;
    while (place != schedule.calls.begin() && call - place < reach && is_apart(place[-1])) --place;
    std::rotate(place, call, call + 1);
  }
}

}  // namespace

Schedule lower(std::string name, const Recording& recording, const Storage& storage, const EngineOptions& options) {
  Schedule schedule = Lowering(recording, storage, options).result();
  release_early(schedule);
  schedule.name = std::move(name);
  return schedule;
}

}  // namespace fempinn::detail
