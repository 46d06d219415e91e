// A reflection turns a mesh inside out, and so does a mesher that lists corners the other way round.
#pragma once

#include <string>
#include <vector>

#include <fempinn/mesh/faces.hpp>

namespace fempinn::detail {

/// The elements, in ascending order, of the bodies whose elements are all in mirrored order. One that is inverted among
/// sound ones is more likely a mistake, and is left for `validate` to refuse, as is a mesh with faulty tables.
std::vector<std::int32_t> mirrored_elements(const Mesh& mesh);

/// Puts the nodes of each such element in the order of Cell::mirror, and adds a note. Returns those elements.
std::vector<std::int32_t> reorder_mirrored(Mesh& mesh, std::vector<std::string>& notes);

/// What a face of a reordered element has become: in every cell, S1 and S2 change places.
inline Face reordered_face(Face face) { return face % element_sides < 2 ? face ^ 1 : face; }

}  // namespace fempinn::detail
