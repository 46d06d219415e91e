#pragma once

#include <initializer_list>
#include <span>
#include <vector>

#include <fempinn/autodiff/operation.hpp>
#include <fempinn/autodiff/tensor.hpp>
#include <fempinn/autodiff/variable.hpp>

namespace fempinn {

namespace detail {

struct Node {
  const Operation* operation = nullptr;
  TensorType type;
  std::array<int, max_inputs> input_nodes{};
  int input_count = 0;
  Attributes attributes;
  bool differentiable = true;
  bool in_backward_pass = false;
  const char* label = "";

  std::span<const int> inputs() const { return {input_nodes.data(), static_cast<std::size_t>(input_count)}; }
  /// Compares what two nodes compute, and ignores their labels and flags.
  bool operator==(const Node& other) const {
    return operation == other.operation && type == other.type && input_count == other.input_count &&
           input_nodes == other.input_nodes && attributes == other.attributes;
  }
};

struct Assignment {
  int variable;
  int node;
  bool operator==(const Assignment&) const = default;
};

/// All that a tape holds. Nodes come after their inputs.
struct Recording {
  std::vector<Node> nodes;
  std::vector<Assignment> assignments;
  bool operator==(const Recording&) const = default;
};

class Origin;

}  // namespace detail

/// Records operations as plain data, and computes nothing. An Engine resets it for each program, and it keeps its
/// capacity, so recording a step for the second time allocates nothing.
class Tape {
 public:
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;

  /// The variable's value: the last one assigned on this tape, or else the one it has when the program starts.
  Tensor read(const Variable& variable);
  /// Gives the variable a value of its own shape and type. Whatever no assignment depends on is never computed.
  void assign(const Variable& variable, const Tensor& value);
  /// One value everywhere. It takes no memory unless an operation that is not elementwise reads it.
  Tensor constant(double value, DType dtype, const Shape& shape = {});

  /// Appends the backward pass of a scalar. Afterwards `gradient` has the result for each of these variables.
  void backward(const Tensor& loss, std::span<const Variable> variables);
  /// The gradient from the latest `backward`; zeros if the loss does not depend on the variable.
  Tensor gradient(const Variable& variable);

  /// Appends a node. This is for the authors of operations, who check shapes first.
  Tensor record(const detail::Operation& operation, std::span<const Tensor> inputs, const TensorType& output,
                const detail::Attributes& attributes = {});
  Tensor record(const detail::Operation& operation, std::initializer_list<Tensor> inputs, const TensorType& output,
                const detail::Attributes& attributes = {}) {
    return record(operation, std::span(inputs.begin(), inputs.size()), output, attributes);
  }

 private:
  friend class Engine;
  friend class Label;
  friend class NoGradient;
  friend class Tensor;
  friend class detail::Origin;

  explicit Tape(detail::Storage& storage) : storage_(&storage) {}
  void reset();
  int node_of(const Tensor& tensor) const;
  int index_of(const Variable& variable);
  Tensor tensor_of(int node) { return {this, node, generation_}; }
  void propagate(int node);

  struct VariableState {
    int value = -1;
    int gradient = -1;
    bool differentiated = false;
  };
  struct NodeState {
    int gradient = -1;
    bool needs_gradient = false;
  };

  detail::Storage* storage_;
  detail::Recording recording_;
  std::vector<VariableState> variables_;
  std::vector<NodeState> sweep_;
  std::uint32_t generation_ = 0;
  bool differentiable_ = true;
  bool in_backward_pass_ = false;
  const char* label_ = "";
};

/// While it lives, what is recorded counts as constant in a backward pass.
class NoGradient {
 public:
  explicit NoGradient(Tape& tape) : tape_(tape), before_(tape.differentiable_) { tape.differentiable_ = false; }
  NoGradient(const NoGradient&) = delete;
  NoGradient& operator=(const NoGradient&) = delete;
  ~NoGradient() { tape_.differentiable_ = before_; }

 private:
  Tape& tape_;
  bool before_;
};

/// While it lives, what is recorded bears this name in the memory plan. The text must last until Engine::record ends.
class Label {
 public:
  Label(Tape& tape, const char* text) : tape_(tape), before_(tape.label_) { tape.label_ = text; }
  Label(const Label&) = delete;
  Label& operator=(const Label&) = delete;
  ~Label() { tape_.label_ = before_; }

 private:
  Tape& tape_;
  const char* before_;
};

}  // namespace fempinn
