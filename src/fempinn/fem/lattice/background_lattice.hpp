#pragma once

#include <array>

#include <fempinn/core/function_ref.hpp>
#include <fempinn/mesh/element_geometry.hpp>

namespace fempinn::detail {

/// Receives the weight of one lattice point. A point may come several times.
using PointWeights = FunctionRef<void(Index point, double weight)>;

/// A regular lattice over a mesh's bounding box, spaced along each axis as the elements are.
class BackgroundLattice {
 public:
  /// A part that fills little of its box gets a coarser lattice, rather than one with more points than this a node.
  static constexpr double most_points_a_node = 4;

  /// It has a point about every `spacing` nodes or elements. The mesh is borrowed.
  BackgroundLattice(const Mesh& mesh, bool is_nodal, double spacing);

  const std::array<Index, 3>& extents() const { return extents_; }
  double cell_volume() const { return spacing_[0] * spacing_[1] * spacing_[2]; }

  /// Shares `amount` among the points around a position, by trilinear weights.
  void spread(const Point& position, double amount, PointWeights add) const;
  /// Spreads an element's volume, from about `density` samples for each lattice cell along each of its axes.
  void spread_element(Index element, double density, PointWeights add) const;
  /// Spreads the share of that volume that belongs to one of the element's nodes: from the node itself and, if the
  /// element is larger than a cell, from all over it too, so that no point inside is left out.
  void spread_node(Index element, int node, PointWeights add) const;

 private:
  /// The same for a corner of an eight-node hexahedron, by its shape function.
  void spread_corner(const Octet<Point>& shape, int corner, PointWeights add) const;
  /// How many pieces to cut each axis of an element into.
  std::array<int, 3> divisions(const Octet<Point>& shape, double density) const;

  const Mesh& mesh_;
  Point origin_, spacing_;
  std::array<Index, 3> extents_;
};

}  // namespace fempinn::detail
