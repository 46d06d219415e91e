#pragma once

#include <array>

#include <fempinn/core/function_ref.hpp>
#include <fempinn/fem/element_geometry.hpp>

namespace fempinn::detail {

/// Receives the weight of one lattice point. A point may come several times.
using PointWeights = FunctionRef<void(Index point, double weight)>;

/// A regular lattice over a mesh's bounding box, spaced along each axis as the elements are.
class BackgroundLattice {
 public:
  /// A part that fills little of its box gets a coarser lattice, rather than one with more points than this a node.
  static constexpr double most_points_a_node = 4;

  /// With a point about every `spacing` elements.
  BackgroundLattice(const Mesh& mesh, double spacing);

  const std::array<Index, 3>& extents() const { return extents_; }
  double cell_volume() const { return spacing_[0] * spacing_[1] * spacing_[2]; }

  /// Shares `amount` among the points around a position, by trilinear weights.
  void spread(const Point& position, double amount, PointWeights add) const;
  /// Spreads an element's volume, from about `density` samples for each lattice cell along each of its axes.
  void spread_element(const Octet<Point>& shape, double density, PointWeights add) const;
  /// Spreads a corner's share of that volume: from the corner itself if the element is about a cell in size, and
  /// otherwise from all over the element by the corner's shape function, so that no point inside is left out.
  void spread_corner(const Octet<Point>& shape, int corner, PointWeights add) const;

 private:
  /// How many pieces to cut each axis of an element into.
  std::array<int, 3> divisions(const Octet<Point>& shape, double density) const;

  Point origin_, spacing_;
  std::array<Index, 3> extents_;
};

}  // namespace fempinn::detail
