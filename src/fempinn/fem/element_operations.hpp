// The three element operations, and the tables that they read.
//
// All of small-strain elasticity is one form, linear in each of a field x, a displacement v and a weight w:
//
//     a(x, v, w) = sum over elements of w_e times the integral of (B v) . stress(x)
//
// The operations are its three partial derivatives, so the derivative of each is one of the other two.
#pragma once

#include <cstdint>

#include <fempinn/autodiff/operation.hpp>
#include <fempinn/core/portable.hpp>
#include <fempinn/fem/isotropic.hpp>
#include <fempinn/fem/unit_tensor.hpp>
#include <fempinn/mesh/mesh.hpp>

namespace fempinn::detail {

/// What x is, and how it gives a stress at a Gauss point.
enum class Field : std::int32_t {
  displacement,  ///< [B, N, 3]: C B x.
  nodal,         ///< [B, N, 6], interpolated.
  element,       ///< [B, E, 6], constant in each element.
  recovered,     ///< [B, N, 6], by the transpose of extrapolation from the Gauss points, in place of an integral.
  corner,        ///< [B, E, nodes of the cell, 6]: the same, with each element's own values at its corners.
  point,         ///< [B, 3, 3, G, E], at the Gauss points and times their volumes. It does work on grad v, not on B v.
};

/// Whether a field is extrapolated from the Gauss points.
FEMPINN_PORTABLE constexpr bool is_extrapolated(Field field) {
  return field == Field::recovered || field == Field::corner;
}

/// The attributes of an element operation.
struct ElementForm {
  ElementRule rule;
  Field field;
  std::int32_t elastic;  ///< 1 if the stress is C times the field, or times its strain.
  /// The elements are all of one cell. Unless they are isotropic eight-node hexahedra, the tables are those
  /// of cell_call.hpp.
  std::int32_t cell_nodes, points, nodes, elements;
  LawClass law = LawClass::isotropic;
};

/// The inputs of each are a Body's three tables, and then:
extern const Operation element_force_operation;   ///< x and optionally w; the result is [B, N, 3].
extern const Operation element_strain_operation;  ///< v and optionally w; the result is like x, not a displacement.
extern const Operation element_work_operation;    ///< x and v; the result is [B, E].

namespace element_input {
enum : int {
  /// Real [blocks, rows, element_block]. A body without a material has only the shape's rows, and only one with
  /// incompatible modes has their compliance.
  properties,
  /// int32 [blocks, 9, element_block]: the eight nodes, and a row that starts with the block's BlockSummary.
  connectivity,
  /// int32 [N + 1 + 8 E]: Incidence::offsets, then Incidence::corners.
  incidence,
  first,
  second,
};
}  // namespace element_input

/// Tables hold this many elements side by side, so that a warp or a SIMD pack reads a row in one piece. The last
/// block is filled up with copies of the last element.
inline constexpr int element_block = 32;

namespace property_row {
inline constexpr int shape = 0;        ///< Modes 1 to 7 of the coordinates, three rows each.
inline constexpr int material = 21;    ///< Lambda and mu for a Young's modulus of one.
inline constexpr int compliance = 23;  ///< As Hex8Pack::read_compliance gives it.
/// These rows hold 1 or 0 for a `listed` element: whether it has those modes, and whether it projects its dilatation.
inline constexpr int has_modes = 68, projects = 69;
inline constexpr int end = 70;
}  // namespace property_row

inline constexpr int summary_row = 8;
inline constexpr int connectivity_rows = 9;

/// What holds for a whole block of elements.
struct BlockSummary {
  std::int32_t reach;         ///< The last element that shares a node with one of them.
  std::int32_t highest_node;  ///< The highest number among their nodes.
  std::int32_t affine;        ///< 1 if all are parallelepipeds, but for rounding in float64.
  /// The first element of a block with the same properties, but for such rounding. In a uniform mesh all blocks name
  /// one, whose properties stay in cache.
  std::int32_t original;
};

/// Where row 0 of an element is in a table. Its other rows follow at intervals of element_block.
FEMPINN_PORTABLE Index table_column(Index element, int rows) {
  return (element & -element_block) * rows + (element & (element_block - 1));
}

/// One element's column of the table of properties or, if `Real` is a SIMD pack of T, those of neighbouring elements.
template <class Real, class T>
struct ElementProperties {
  const T* column;

  FEMPINN_PORTABLE Real operator[](int row) const {
    return *reinterpret_cast<const Real*>(column + row * element_block);
  }
  FEMPINN_PORTABLE Real shape(int mode, int axis) const { return (*this)[property_row::shape + 3 * (mode - 1) + axis]; }
  FEMPINN_PORTABLE Isotropic<Real> material() const {
    return {(*this)[property_row::material], (*this)[property_row::material + 1]};
  }
};

}  // namespace fempinn::detail
