#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <fempinn/mesh/faces.hpp>

namespace fempinn::detail {

/// Reads nodal forces as the body forces and tractions that they stand for, and finds what those put on the nodes that
/// raising has added. Uniform loads and pressures are recognised exactly, and others are averaged over each element or
/// face that is loaded at all its vertices. A force that is part of neither puts nothing on an edge.
class EdgeForces {
 public:
  /// `first` is the number of nodes before raising, and `surface` is the free faces.
  EdgeForces(const Mesh& raised, Index first, std::span<const Face> surface);

  /// Adds to the rows from `first` on, and leaves the earlier ones as they are. It allocates nothing.
  void estimate(std::span<double> forces);

 private:
  /// The integral of a node's shape function: the linear one for a vertex, and the quadratic one for an edge.
  struct Share {
    std::int32_t node;
    double measure;
  };
  /// The elements, or the free faces, that can carry a distributed load.
  struct Carriers {
    std::vector<Share> shares;
    std::vector<Index> offsets{0};  ///< Where each one's vertices begin, and then where its edges do.

    Index count() const { return std::ssize(offsets) / 2; }
    std::span<const Share> part(Index k) const { return {shares.data() + offsets[k], shares.data() + offsets[k + 1]}; }
    std::span<const Share> vertices(Index carrier) const { return part(2 * carrier); }
    std::span<const Share> edges(Index carrier) const { return part(2 * carrier + 1); }
  };

  Point rest_at(Index node) const { return {rest_[3 * node], rest_[3 * node + 1], rest_[3 * node + 2]}; }
  bool has_rest(Index node) const {
    return rest_[3 * node] != 0 || rest_[3 * node + 1] != 0 || rest_[3 * node + 2] != 0;
  }

  void add_carrier(Carriers& carriers, const Mesh& raised, Index element, std::span<const int> locals,
                   const NodeValues& integrals) const;
  template <class Test>
  void find_densities(const Carriers& carriers, int axis, const Test& is_loaded);
  void take(const Carriers& carriers, Index carrier, int axis, double density, std::span<double> forces);
  template <class Visit>
  void for_each_uniform(const Carriers& carriers, const Visit& visit);
  void take_uniform_loads(const Carriers& carriers, int axis, std::span<double> forces);
  void take_uniform_pressures(std::span<double> forces);
  void take_varying_loads(const Carriers& carriers, std::span<double> forces);
  void drop_rounding(std::span<const double> forces);

  Index first_;
  Carriers elements_, faces_;
  std::vector<Point> normals_;       ///< The unit normal of each of those faces.
  std::vector<bool> is_on_surface_;  ///< [N]

  std::vector<double> rest_;     ///< [N, 3]: the forces that no load has explained yet.
  std::vector<double> density_;  ///< [N]: that force along one axis, over the node's share of the loaded carriers.
  std::vector<Point> areas_;     ///< [N]: the force of a unit pressure on the loaded faces.
  std::vector<Index> loaded_;    ///< The carriers that are loaded at all their vertices.
  std::vector<bool> is_marked_;  ///< [N], for the pass that is under way.
};

}  // namespace fempinn::detail
