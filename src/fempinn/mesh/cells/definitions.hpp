// The list of cells, and the quadrature rules that their definitions are made of. To add a cell, give its
// CellDefinition in a file of this folder, and name it in FEMPINN_FOR_EACH_CELL.
#pragma once

#include <fempinn/mesh/cells/cell.hpp>

#define FEMPINN_FOR_EACH_CELL(DO) DO(tet4) DO(tet10) DO(wedge6) DO(wedge15) DO(hex8) DO(hex20)

namespace fempinn::detail::cells {

#define FEMPINN_DECLARE_CELL(name) CellDefinition name();
FEMPINN_FOR_EACH_CELL(FEMPINN_DECLARE_CELL)
#undef FEMPINN_DECLARE_CELL

/// Gauss's rule with 1, 2 or 3 points, from -1 to 1 along one axis.
Rule gauss_line(int points, int axis);
/// A rule with 1 or 3 points, on the unit triangle in the first two axes.
Rule triangle_rule(int points);
/// The tensor product of two rules along different axes.
Rule product(const Rule& first, const Rule& second);
Rule gauss_cube(int points);

/// A rule of too few points leaves an element modes that take no energy, and then nothing bounds its error. This one
/// gives a hundred-millionth of its weight to `guard`, which leaves the answer as it is to about that share.
Rule with_hourglass_guard(Rule rule, const Rule& guard);

}  // namespace fempinn::detail::cells
