// The vector arithmetic of the convolution kernels. All else in them is bookkeeping, and is compiled once.
#pragma once

#include <cstdint>

#include <fempinn/core/shape.hpp>

namespace fempinn::detail::cpu {

/// A matrix product whose left factor is read through two tables, so that overlapping patches need no copies:
///
///     result[r, c] = addend[r addend_stride + c] + sum over k of left[rows[r] + terms[k]] right[k, c]
///
/// `right` and `result` are dense, and `columns` is a whole number of vectors. `addend` may be null, or `result`.
template <class Real>
struct IndexedProduct {
  const Real* left;
  const std::int32_t* rows;
  Index row_count;
  const std::int32_t* terms;
  Index term_count;
  const Real* right;
  Index columns;
  const Real* addend;
  Index addend_stride;
  Real* result;
};

/// Winograd's F(3, 3) gives a correlation of five values d with three taps g in five products, and not nine:
///
///     y = fold(spread(g) * interpolate(d))          dg = fold(spread(dy) * interpolate(d))
///
/// `spread` evaluates the polynomial with three given coefficients at 0, 1, -1, 2 and infinity; `fold` is its
/// transpose; and `interpolate` is the transpose of recovering five coefficients from values at those points.
namespace winograd {
inline constexpr Index tile = 3;
inline constexpr Index span = 5;
inline constexpr Index planes = span * span;
/// The plane of the point (1, 1), which `fold` adds once to every result.
inline constexpr Index unit_plane = span + 1;
}  // namespace winograd

/// Lines of values on a small square: line (i, j) starts at first + i down + j across.
template <class Real>
struct LineGrid {
  Real* first;
  Index down, across;
};

template <class Real>
struct ConvolutionRoutines {
  /// A transform along both axes of a square of lines. `length` is a whole number of vectors.
  using Transform = void (*)(LineGrid<Real> from, LineGrid<Real> to, Index length);

  Index lanes;  ///< Of a vector.
  void (*multiply)(const IndexedProduct<Real>& product);
  Transform interpolate;  ///< 5 x 5 lines to 5 x 5.
  Transform spread;       ///< 3 x 3 to 5 x 5.
  Transform fold;         ///< 5 x 5 to 3 x 3.
  /// sum += term, over any length.
  void (*add)(Real* sum, const Real* term, Index length);
};

/// For the best instruction set of this processor.
template <class Real>
ConvolutionRoutines<Real> convolution_routines();

}  // namespace fempinn::detail::cpu
