#pragma once

#include <fempinn/autodiff/operation.hpp>
#include <fempinn/core/portable.hpp>
#include <fempinn/nn/upsample.hpp>

namespace fempinn::detail {

/// Input: the coarse image. Each fine point takes the values of its `coarse_position` along each axis.
extern const Operation upsample_operation;
/// Input: a fine image. Each coarse point takes the sum, in row-major order, of the fine points that it feeds.
extern const Operation upsample_adjoint_operation;

FEMPINN_PORTABLE Index coarse_position(Index fine, Index coarse_extent, Index fine_extent) {
  return fine * coarse_extent / fine_extent;
}

/// A coarse position feeds the fine ones from this up to that of its successor.
FEMPINN_PORTABLE Index first_fine_position(Index coarse, Index coarse_extent, Index fine_extent) {
  return (coarse * fine_extent + coarse_extent - 1) / coarse_extent;
}

}  // namespace fempinn::detail
