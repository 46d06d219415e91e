#pragma once

#include <array>
#include <span>
#include <vector>

#include <fempinn/mesh/mesh.hpp>

namespace fempinn::detail {

/// The mesh with a node in the middle of each edge of its linear elements. The new nodes follow its own, which keep
/// their numbers, and if it has ids they get further ones. They are in the order in which the elements first use them.
Mesh quadratic_mesh(const Mesh& mesh);

/// The nodes that `quadratic_mesh` has added to a mesh.
class EdgeNodes {
 public:
  /// `first` is the number of nodes that the mesh had before.
  EdgeNodes(const Mesh& raised, Index first);

  Index first() const { return first_; }
  Index end() const { return first_ + std::ssize(ends_); }
  const std::array<std::int32_t, 2>& ends_of(Index node) const { return ends_[node - first_]; }

  /// Gives each added node the mean of the values at its two ends, in an array [end, components].
  void interpolate(std::span<double> values, int components) const;
  /// Adds half of each one's force to each of its ends, in an array [end, 3]. This is the transpose of interpolation,
  /// so the first rows then have the force and the moment of the whole.
  void lump(std::span<double> forces) const { add_to_ends(forces, 0.5); }
  /// Undoes `lump`.
  void unlump(std::span<double> forces) const { add_to_ends(forces, -0.5); }

 private:
  void add_to_ends(std::span<double> forces, double share) const;

  Index first_;
  std::vector<std::array<std::int32_t, 2>> ends_;
};

}  // namespace fempinn::detail
