// The vector arithmetic of the convolution kernels. All else in them is bookkeeping, and is compiled once.
#pragma once

#include <cstdint>

#include <fempinn/core/shape.hpp>

namespace fempinn::detail::cpu {

inline constexpr Index cache_line_bytes = 64;

/// The channels that fill a cache line.
template <class Real>
inline constexpr Index channel_block = cache_line_bytes / sizeof(Real);

///     result[r, c] = addend[r addend_stride + c] + sum over k of left(r, k) right[k, c]
///
/// `right` and `result` are dense, and `columns` is a whole number of vectors. `addend` may be null, or `result`.
template <class Real>
struct PanelProduct {
  const Real* left;
  Index row_count, term_count;
  const Real* right;
  Index columns;
  const Real* addend;
  Index addend_stride;
  Real* result;
  const std::int32_t *rows = nullptr, *terms = nullptr;
};

/// The routines differ in where left(r, k) lies. A constant step saves registers and instructions for addresses.
template <class Real>
struct ProductRoutines {
  using Multiply = void (*)(const PanelProduct<Real>& product);

  Multiply indexed;     ///< At rows[r] + terms[k], so that overlapping patches need no copies.
  Multiply blocked;     ///< At r channel_block + k.
  Multiply transposed;  ///< At r + k channel_block.
};

/// Winograd's F(3, 3) gives a correlation of five values d with three taps g in five products, and not nine:
///
///     y = fold(spread(g) * interpolate(d))          dg = fold(spread(dy) * interpolate(d))
///
/// `spread` evaluates the polynomial with three given coefficients at 0, 1, -1, 2 and infinity; `fold` is its
/// transpose; and `interpolate` is the transpose of recovering five coefficients from values at those points.
/// Along three axes that is 125 products for 729. The transforms along D and H give 25 planes, and the one along W
/// gives each plane's five slices.
namespace winograd {
inline constexpr Index tile = 3;
inline constexpr Index span = 5;
inline constexpr Index planes = span * span;
inline constexpr Index slices = planes * span;
/// The slice of the point (1, 1, 1), which `fold` adds once to every result.
inline constexpr Index unit_slice = planes + span + 1;
}  // namespace winograd

/// An array in each of the planes, or in each of a plane's slices.
template <class Real>
struct Stack {
  Real* first;
  Index step;

  Real* at(Index level) const { return first + level * step; }
  Stack operator+(Index offset) const { return {first + offset, step}; }
};

template <class Real>
struct ConvolutionRoutines {
  using ToPlanes = void (*)(const Real* const* lines, Stack<Real> planes, Index length);

  Index lanes;  ///< The number of values in a vector.
  ProductRoutines<Real> multiply;

  // Along both axes of a square of `lines`, given row by row, and `length` values long:
  ToPlanes interpolate_lines;  ///< From 5 x 5 lines.
  ToPlanes spread_lines;       ///< From 3 x 3 lines.
  void (*fold_lines)(Stack<Real> planes, Real* const* lines, Index length);
  /// Writes zeros, on to the end of a whole vector.
  void (*clear)(Stack<Real> planes, Index length);

  // Along W:
  /// From the five points [channels] at each of `starts`, to slices [blocks, tiles, channel_block]. It reads on to the
  /// end of a whole vector.
  void (*interpolate_tiles)(const Real* plane, const std::int32_t* starts, Index channels, Stack<Real> slices,
                            Index tiles);
  /// Between a plane [tiles, 3, columns] and slices [tiles, columns].
  void (*spread_tiles)(const Real* plane, Stack<Real> slices, Index tiles, Index columns);
  void (*fold_tiles)(Stack<Real> slices, Real* plane, Index tiles, Index columns);

  // Value by value. The target may be the very memory of the source:
  void (*add)(Real* target, const Real* source, Index length);             ///< target += source
  void (*activate)(Real* target, const Real* source, Index length);        ///< target = silu(source)
  void (*scale_by_slope)(Real* target, const Real* source, Index length);  ///< target *= silu'(source)
};

/// For the best instruction set of this processor.
template <class Real>
ProductRoutines<Real> product_routines();
template <class Real>
ConvolutionRoutines<Real> convolution_routines();

}  // namespace fempinn::detail::cpu
