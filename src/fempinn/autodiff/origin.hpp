#pragma once

#include <algorithm>

#include <fempinn/autodiff/storage.hpp>
#include <fempinn/autodiff/tape.hpp>

namespace fempinn::detail {

/// The recorded operation that a tensor is the result of. It lets the next operation take that work on itself: what
/// then has no reader left is never computed.
class Origin {
 public:
  explicit Origin(const Tensor& tensor) : tape_(&tensor.tape()), index_(tape_->node_of(tensor)) {}

  /// The reference is valid until the next operation is recorded.
  const Node& node() const { return tape_->recording_.nodes[index_]; }
  Origin input(int position) const { return Origin(tape_->tensor_of(node().input_nodes[position])); }
  Tensor tensor() const { return tape_->tensor_of(index_); }
  /// Whether it is a variable's new value, for which a backward pass may ask the gradient.
  bool is_assigned() const {
    const std::vector<Assignment>& all = tape_->recording_.assignments;
    return std::any_of(all.begin(), all.end(), [&](const Assignment& to) { return to.node == index_; });
  }
  /// The back end that will run the operation.
  const Backend& backend() const { return tape_->storage_->backend(); }

  bool operator==(const Origin&) const = default;

 private:
  Tape* tape_;
  int index_;
};

}  // namespace fempinn::detail
