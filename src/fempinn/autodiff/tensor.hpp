#pragma once

#include <cstdint>

#include <fempinn/core/shape.hpp>

namespace fempinn {

class Tape;

/// A value recorded on a tape: a light handle with a shape and no memory. Using it after the tape's reset is an
/// error. To keep its numbers, assign it to a Variable.
class Tensor {
 public:
  Tensor() = default;

  explicit operator bool() const { return tape_ != nullptr; }
  Tape& tape() const;
  TensorType type() const;
  Shape shape() const { return type().shape; }
  DType dtype() const { return type().dtype; }

 private:
  friend class Tape;
  Tensor(Tape* tape, int node, std::uint32_t generation) : tape_(tape), node_(node), generation_(generation) {}

  Tape* tape_ = nullptr;
  int node_ = -1;
  std::uint32_t generation_ = 0;
};

}  // namespace fempinn
