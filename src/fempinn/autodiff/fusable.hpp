// The operations that exist only on the tape. Fusion turns them into loops, or into nothing.
#pragma once

#include <fempinn/autodiff/loop.hpp>
#include <fempinn/autodiff/operation.hpp>

namespace fempinn::detail {

extern const Operation variable_operation;     ///< Attributes: int, the variable's index.
extern const Operation constant_operation;     ///< Attributes: double.
extern const Operation elementwise_operation;  ///< Attributes: Opcode.
extern const Operation cast_operation;
extern const Operation broadcast_operation;
extern const Operation transpose_operation;  ///< Attributes: AxisPair.
extern const Operation slice_operation;      ///< Attributes: SliceStart.
extern const Operation reduce_operation;     ///< Attributes: ReducedAxes. They stay, with an extent of 1.

/// These two are aliases: the result shares the memory of the last input.
extern const Operation reshape_operation;
extern const Operation symmetric_map_operation;  ///< Inputs: the map's argument and its result.

struct AxisPair {
  int first, second;
};

struct SliceStart {
  Index axis, begin;
};

struct ReducedAxes {
  Reduction reduction;
  std::uint8_t mask;
};

/// `axis` counted from the front, for a tensor of this shape (or with room for `extra` new axes).
int checked_axis(const char* operation, int axis, const Shape& shape, int extra = 0);
void require_real(const char* operation, const Tensor& x);

/// The adjoint of broadcasting.
Tensor sum_to(const Tensor& x, const Shape& shape);

}  // namespace fempinn::detail
