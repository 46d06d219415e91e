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

/// A line of values in each of the 25 planes.
template <class Real>
struct PlaneLines {
  Real* first;
  Index step;  ///< From one plane to the next.

  Real* at(Index plane) const { return first + plane * step; }
  PlaneLines operator+(Index offset) const { return {first + offset, step}; }
};

template <class Real>
struct ConvolutionRoutines {
  /// The transforms work along both axes of a square of `lines`, given row by row, and `length` values long.
  using ToPlanes = void (*)(const Real* const* lines, PlaneLines<Real> planes, Index length);

  Index lanes;  ///< Of a vector.
  void (*multiply)(const IndexedProduct<Real>& product);
  ToPlanes interpolate;  ///< From 5 x 5 lines.
  ToPlanes spread;       ///< From 3 x 3 lines.
  void (*fold)(PlaneLines<Real> planes, Real* const* lines, Index length);
  /// Writes zeros, on to the end of a whole vector.
  void (*clear)(PlaneLines<Real> planes, Index length);
  /// sum += term.
  void (*add)(Real* sum, const Real* term, Index length);
};

/// For the best instruction set of this processor.
template <class Real>
ConvolutionRoutines<Real> convolution_routines();

}  // namespace fempinn::detail::cpu
