// How the solid voxels of an image, as a mesh, continue across the sides of its box.
#pragma once

#include <fempinn/case/image.hpp>
#include <fempinn/fem/constraints/constraint.hpp>

namespace fempinn::detail {

/// The box of an image, whose lowest corner is the origin. An element's id is its voxel's place in it.
struct ImageBox {
  Image::Counts shape;
  Image::Spacing spacing;
};

/// Ties the nodes of solid voxels that are whole periods apart. A node opposite a pore stays free. The jumps across x,
/// y and z are the unknowns of the three nodes from `first_control` on.
Constraint periodic_voxels(const Mesh& mesh, std::span<const double> young, const ImageBox& box, Index first_control);

/// The solid elements in pieces that do not run on from cell to cell. A piece is of voxels that share faces.
std::vector<Index> loose_voxels(const Mesh& mesh, std::span<const double> young, const ImageBox& box);

}  // namespace fempinn::detail
