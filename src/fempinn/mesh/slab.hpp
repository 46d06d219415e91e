// A two-dimensional mesh is solved as one layer of solids, whose nodes move alike all through its thickness.
#pragma once

#include <fempinn/mesh/mesh.hpp>

namespace fempinn {

/// `plane` has triangles of 3 or 6 nodes and quadrilaterals of 4 or 8, vertices first and in either sense, and all its
/// nodes have the same z. They are the first nodes of the result, and its elements keep their order. The edge from
/// vertex k, counted from 1, becomes the face S(k + 2).
Mesh slab_mesh(const Mesh& plane, double thickness = 1);

namespace detail {

/// [N]: the first node of those that lie over each other.
std::vector<std::int32_t> slab_bases(const Mesh& slab);

/// Adds to a list of nodes those that lie over them.
void add_nodes_above(std::span<const std::int32_t> bases, std::vector<std::int32_t>& nodes);

void set_thickness(Mesh& slab, double thickness);

/// Makes a slab as thick as its elements are wide on average, and returns the factor by which it was thicker.
double square_up(Mesh& slab);

/// Refuses a mesh that is not one layer between two planes across z.
void validate_slab(const Mesh& mesh);

}  // namespace detail
}  // namespace fempinn
