#include <fempinn/autodiff/tape.hpp>

#include <algorithm>
#include <utility>

#include <fempinn/autodiff/elementwise.hpp>
#include <fempinn/autodiff/fusable.hpp>
#include <fempinn/autodiff/storage.hpp>
#include <fempinn/core/fail.hpp>

namespace fempinn {

using detail::refuse;

namespace {

struct RecordedMap {
  const detail::SymmetricMap* map;
};

Tensor symmetric_map_derivative(const detail::Adjoint& adjoint, int) {
  return (*adjoint.attributes.as<RecordedMap>().map)(adjoint.gradient);
}

}  // namespace

const detail::Operation detail::variable_operation{"variable"};
const detail::Operation detail::constant_operation{"constant"};
const detail::Operation detail::symmetric_map_operation{"symmetric map", symmetric_map_derivative};

Tensor detail::SymmetricMap::operator()(const Tensor& x) const {
  const Tensor result = [&] {
    const NoGradient opaque(x.tape());
    return detach(apply(x));
  }();
  return x.tape().record(symmetric_map_operation, {x, result}, result.type(), Attributes(RecordedMap{this}));
}

Tape& Tensor::tape() const {
  if (!tape_) refuse("an empty Tensor was used");
  return *tape_;
}

TensorType Tensor::type() const { return tape().recording_.nodes[tape_->node_of(*this)].type; }

void Tape::reset() {
  recording_.nodes.clear();
  recording_.assignments.clear();
  variables_.clear();
  in_backward_pass_ = false;
  ++generation_;
}

int Tape::node_of(const Tensor& tensor) const {
  if (&tensor.tape() != this) refuse("tensors of two engines were used in one operation");
  if (tensor.generation_ != generation_) {
    refuse("a Tensor was used after its tape was reset; to keep its numbers, assign it to a Variable and read that");
  }
  return tensor.node_;
}

int Tape::index_of(const Variable& variable) {
  if (variable.storage_ != storage_) refuse("variable '{}' belongs to another engine", variable.name());
  variables_.resize(storage_->entries().size());
  return variable.index_;
}

Tensor Tape::record(const detail::Operation& operation, std::span<const Tensor> inputs, const TensorType& output,
                    const detail::Attributes& attributes) {
  if (inputs.size() > detail::max_inputs) refuse("{}: more than {} inputs", operation.name, detail::max_inputs);
  detail::Node node{.operation = &operation,
                    .type = output,
                    .attributes = attributes,
                    .differentiable = differentiable_,
                    .in_backward_pass = in_backward_pass_,
                    .label = label_};
  for (const Tensor& input : inputs) node.input_nodes[node.input_count++] = node_of(input);
  recording_.nodes.push_back(node);
  return tensor_of(static_cast<int>(recording_.nodes.size()) - 1);
}

Tensor Tape::read(const Variable& variable) {
  const int index = index_of(variable);
  if (variables_[index].value < 0) {
    variables_[index].value = record(detail::variable_operation, {}, variable.type(), detail::Attributes(index)).node_;
  }
  return tensor_of(variables_[index].value);
}

void Tape::assign(const Variable& variable, const Tensor& value) {
  const int index = index_of(variable);
  if (value.type() != variable.type()) {
    refuse("assign: variable '{}' is {} {}, but the value is {} {}", variable.name(), name_of(variable.dtype()),
           variable.shape().text(), name_of(value.dtype()), value.shape().text());
  }
  variables_[index].value = node_of(value);
  std::erase_if(recording_.assignments, [&](const detail::Assignment& earlier) { return earlier.variable == index; });
  recording_.assignments.push_back({index, variables_[index].value});
}

Tensor Tape::constant(double value, DType dtype, const Shape& shape) {
  if (dtype == DType::int32) refuse("constant: int32 values come from variables");
  return record(detail::constant_operation, {}, {shape, dtype}, detail::Attributes(value));
}

void Tape::backward(const Tensor& loss, std::span<const Variable> variables) {
  if (loss.shape().size() != 1) refuse("backward: the loss must be one value, not {}", loss.shape().text());
  for (VariableState& state : variables_) state.differentiated = false;
  for (const Variable& variable : variables) detail::require_real("backward", read(variable));

  sweep_.assign(recording_.nodes.size(), {});
  for (const Variable& variable : variables) sweep_[variables_[variable.index_].value].needs_gradient = true;
  const int last = node_of(loss);
  for (int index = 0; index <= last; ++index) {
    const detail::Node& node = recording_.nodes[index];
    for (int input : node.inputs()) sweep_[index].needs_gradient |= node.differentiable && sweep_[input].needs_gradient;
  }

  in_backward_pass_ = true;
  sweep_[last].gradient = constant(1, loss.dtype(), loss.shape()).node_;
  for (int index = last; index >= 0; --index) {
    if (sweep_[index].gradient >= 0 && recording_.nodes[index].differentiable) propagate(index);
  }
  in_backward_pass_ = false;

  for (const Variable& variable : variables) {
    VariableState& state = variables_[variable.index_];
    state.gradient = sweep_[state.value].gradient;
    state.differentiated = true;
  }
}

void Tape::propagate(int index) {
  const detail::Node node = recording_.nodes[index];  // A copy: the derivative appends nodes.
  const Label label(*this, node.label);
  std::array<Tensor, detail::max_inputs> inputs;
  std::transform(node.inputs().begin(), node.inputs().end(), inputs.begin(),
                 [&](int input) { return tensor_of(input); });
  Tensor shared;
  const detail::Adjoint adjoint{std::span(inputs).first(node.input_count), tensor_of(index),
                                tensor_of(sweep_[index].gradient), node.attributes, shared};

  for (int position = 0; position < node.input_count; ++position) {
    NodeState& input = sweep_[node.input_nodes[position]];
    if (!input.needs_gradient) continue;
    if (!node.operation->derivative) refuse("backward: {} has no derivative", node.operation->name);
    const Tensor part = node.operation->derivative(adjoint, position);
    if (!part) continue;
    if (part.type() != inputs[position].type()) {
      detail::fail(Failure::computation, "backward: the derivative of {} gave {} {} for an input of {} {}",
                   node.operation->name, name_of(part.dtype()), part.shape().text(), name_of(inputs[position].dtype()),
                   inputs[position].shape().text());
    }
    input.gradient = node_of(input.gradient < 0 ? part : tensor_of(input.gradient) + part);
  }
}

Tensor Tape::gradient(const Variable& variable) {
  const int index = index_of(variable);
  const VariableState state = variables_[index];
  if (!state.differentiated) refuse("gradient: variable '{}' was not given to the latest backward", variable.name());
  return state.gradient < 0 ? constant(0, variable.dtype(), variable.shape()) : tensor_of(state.gradient);
}

}  // namespace fempinn
