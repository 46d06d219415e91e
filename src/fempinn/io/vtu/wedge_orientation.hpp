#pragma once

#include <fempinn/mesh/mesh.hpp>

namespace fempinn::detail {

/// VTK lists a wedge's triangles the other way round from most programs, and the writers of its files follow either
/// habit. This mirrors all the wedges of a cell if most of them are oriented against the other elements, or are inside
/// out where there are no others. A wedge that differs from its fellows stays so, for `validate` to refuse.
void orient_wedges(Mesh& mesh);

}  // namespace fempinn::detail
