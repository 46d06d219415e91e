#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include <fempinn/mesh/mesh.hpp>

namespace fempinn::detail {

/// Whether an element is too stiff whatever its kind. Of the linear cells, only the hexahedron has kinds that are not.
bool always_locks(const Mesh& mesh, Index element);
bool has_locking_cells(const Mesh& mesh);

/// One line for the user if this kind of element is likely to be far too stiff on this mesh: through cells that
/// always lock, through a Poisson's ratio ([E], or one for all) near 0.5, or through bending of a part that has few or
/// flat elements across it.
std::optional<std::string> locking_warning(const Mesh& mesh, std::span<const double> poisson, ElementKind kind);

/// Whether the body is nearly incompressible, bonded over much of its surface, and nowhere thin enough to lock in
/// bending. Such a pad bulges and does not bend, and `bbar` is the element that comes closest. `fixed` is [N, 3].
bool is_bonded_pad(const Mesh& mesh, std::span<const double> poisson, std::span<const std::uint8_t> fixed);

}  // namespace fempinn::detail
