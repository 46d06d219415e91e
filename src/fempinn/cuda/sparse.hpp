// The sparse products. A team shares a row, since the direct solve has levels of few, long ones.
#pragma once

#include <fempinn/cuda/pack.hpp>
#include <fempinn/linalg/sparse_row.hpp>

namespace fempinn::detail::cuda {

/// A team for each value of the result.
template <class Real>
struct SparseProduct {
  SparseRows<Real> matrix;
  const Real* x;
  Real* y;
  Divisor channels, rows;
  Index columns;

  FEMPINN_PORTABLE Real part(Index sample, int member, int members) const {
    const Index channel = channels.split(sample), row = rows.split(sample);
    const Real* operand = x + sample * columns * channels.value() + channel;
    Real sum = 0;
    for (Index k = matrix.starts[row] + member; k < matrix.starts[row + 1]; k += members) {
      sum += matrix.values[k] * operand[matrix.columns[k] * channels.value()];
    }
    return sum;
  }

  FEMPINN_PORTABLE Real join(Real a, Real b) const { return a + b; }
  FEMPINN_PORTABLE void finish(Index position, Real sum) const { y[position] = sum; }
};

/// A team for three lines of a row of blocks and a group of samples, which share the loads of the matrix.
template <class Real>
struct BlockProduct {
  static constexpr int group = 4;
  using Sums = Pack<Real, group * 3>;

  SparseRows<Real> matrix;
  const Real *x, *addend;
  Real* y;
  Divisor groups, triples;  ///< The number of groups in the batch, and of triples in a block's height.
  int height, width;
  Index batch, rows, columns;

  FEMPINN_PORTABLE Sums part(Index row, int member, int members) const {
    const Index first_sample = groups.split(row) * group, first_line = triples.split(row) * 3;
    const Real* samples[group];
    FEMPINN_UNROLL
    for (int s = 0; s < group; ++s) samples[s] = x + (first_sample + s) * columns * width;
    const Index count = batch - first_sample;
    Sums sums{};
    for (int first = 0; first < width; first += 3) {
      for (Index k = matrix.starts[row] + member; k < matrix.starts[row + 1]; k += members) {
        const Real* block = matrix.values + (k * width + first) * height + first_line;
        const Index column = Index{matrix.columns[k]} * width + first;
        FEMPINN_UNROLL
        for (int entry = 0; entry < 3 * group; ++entry) {
          const int j = entry / group, s = entry % group;
          const Real operand = s < count ? samples[s][column + j] : 0;
          FEMPINN_UNROLL
          for (int i = 0; i < 3; ++i) sums[3 * s + i] += block[j * height + i] * operand;
        }
      }
    }
    return sums;
  }

  FEMPINN_PORTABLE Sums join(const Sums& a, const Sums& b) const { return a + b; }

  FEMPINN_PORTABLE void finish(Index row, Sums sums) const {
    const Index first_sample = groups.split(row) * group, first_line = triples.split(row) * 3;
    const auto position = [&](int entry) {
      return ((first_sample + entry / 3) * rows + row) * height + first_line + entry % 3;
    };
    // All loads come before the first store, which for all the compiler knows might change them.
    FEMPINN_UNROLL
    for (int entry = 0; entry < 3 * group; ++entry) {
      if (addend && first_sample + entry / 3 < batch) sums[entry] += addend[position(entry)];
    }
    FEMPINN_UNROLL
    for (int entry = 0; entry < 3 * group; ++entry) {
      if (first_sample + entry / 3 < batch) y[position(entry)] = sums[entry];
    }
  }
};

}  // namespace fempinn::detail::cuda
