// The bodies of nn's small operations.
#pragma once

#include <fempinn/cuda/pack.hpp>
#include <fempinn/nn/orthonormalize.hpp>
#include <fempinn/nn/upsample.hpp>
#include <fempinn/nn/upsample_operation.hpp>

namespace fempinn::detail::cuda {

template <class Real>
struct AddBias {
  const Real* bias;
  Real* image;
  Divisor channels;

  FEMPINN_PORTABLE void operator()(Index thread) const {
    Index point = thread;
    image[thread] += bias[channels.split(point)];
  }
};

/// Upsampling or its adjoint: a thread sums a box of the source, which in upsampling is one point.
template <class Real>
struct Resample {
  const Real* source;
  Real* target;
  bool adjoint;
  Divisor channels, target_extents[3], source_extents[3];

  FEMPINN_PORTABLE void operator()(Index thread) const {
    Index batch = thread, begin[3], end[3];
    const Index channel = channels.split(batch);
    FEMPINN_UNROLL
    for (int axis = 2; axis >= 0; --axis) {
      const Index position = target_extents[axis].split(batch);
      const Index own = target_extents[axis].value(), other = source_extents[axis].value();
      begin[axis] = adjoint ? first_fine_position(position, own, other) : coarse_position(position, other, own);
      end[axis] = adjoint ? first_fine_position(position + 1, own, other) : begin[axis] + 1;
    }
    Real total = 0;
    for (Index d = begin[0]; d < end[0]; ++d) {
      for (Index h = begin[1]; h < end[1]; ++h) {
        const Index row = (batch * source_extents[0].value() + d) * source_extents[1].value() + h;
        for (Index w = begin[2]; w < end[2]; ++w) {
          total += source[(row * source_extents[2].value() + w) * channels.value() + channel];
        }
      }
    }
    target[thread] = total;
  }
};

/// One round of orthonormalize, with a thread for each row of each matrix.
template <class Real>
struct OrthonormalizeRound {
  enum class Kind { measure, place, project, normalize };

  const Real* matrices;
  Real* results;
  double *work, *lengths;
  Divisor size;
  Kind kind;
  Index pivot;

  FEMPINN_PORTABLE void operator()(Index thread) const {
    Index matrix = thread;
    const Index row = size.split(matrix), n = size.value(), first = matrix * n * n;
    if (kind == Kind::measure) lengths[thread] = row_product(matrices + thread * n, matrices + thread * n, n);
    if (kind == Kind::place) place_row(matrices + first, lengths + matrix * n, n, row, work + first);
    if (kind == Kind::project && row > pivot) project_row(work + first, n, pivot, row);
    if (kind == Kind::normalize) normalize_row(work + first, n, row, results + first);
  }
};

}  // namespace fempinn::detail::cuda
