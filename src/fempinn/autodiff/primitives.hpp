// The general operations that a back end has to run. All elementwise operations, views and reductions reach it as
// `loop_operation`.
#pragma once

#include <fempinn/autodiff/loop.hpp>
#include <fempinn/autodiff/matmul.hpp>
#include <fempinn/autodiff/operation.hpp>

namespace fempinn::detail {

/// KernelRequest::loop says what to do.
extern const Operation loop_operation;

/// Attributes: int, the axis (not negative). Inputs: up to max_inputs parts.
extern const Operation concatenate_operation;

/// Attributes: int, the axis (not negative). Inputs: the values, and int32 indices [K].
extern const Operation gather_operation;
extern const Operation scatter_add_operation;

/// Attributes: Transposed. Both inputs and the output have rank 2, or all have rank 3.
extern const Operation matmul_operation;
constexpr bool transposes(Transposed flags, Transposed side) { return flags == side || flags == Transposed::both; }

}  // namespace fempinn::detail
