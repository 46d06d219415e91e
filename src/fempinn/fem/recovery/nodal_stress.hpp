#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <fempinn/core/small_vector.hpp>
#include <fempinn/fem/recovery/jumps.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {

inline double squared_von_mises(const Voigt<double>& s) {
  const double xy = s[0] - s[1], yz = s[1] - s[2], zx = s[2] - s[0];
  return (xy * xy + yz * yz + zx * zx) / 2 + 3 * (s[3] * s[3] + s[4] * s[4] + s[5] * s[5]);
}

/// Averages the elements' own stresses at their nodes, or corners, without mixing materials. The elements at a node
/// fall into sides, between which the modulus or Poisson's ratio jumps, and each side has an average of its own.
class NodalStress {
 public:
  /// The mesh and its faces are borrowed. `poisson` is [E]. So is `regions`, unless it is empty, and no side has two
  /// of those. Only the constructor allocates.
  NodalStress(const Mesh& mesh, const FaceTable& faces, std::span<const double> poisson,
              std::span<const std::int32_t> regions = {});
  static std::size_t bytes(const Mesh& mesh);

  /// Finds the sides for these moduli [E].
  void set_moduli(std::span<const double> young);
  /// Whether any node has more than one side.
  bool has_sides() const { return has_sides_; }
  /// The number of the side that one of Incidence::corners is on, at its node.
  int side_of(Index position) const { return has_sides_ ? sides_[position] : 0; }

  /// Where there are no sides, the corner stresses need not all be at hand. This adds those of some elements from
  /// `first` on, [count, width, 6], to the sums [N, 6].
  void add(Index first, std::span<const double> corners, std::span<double> sums) const;
  /// Turns those sums into the stress, times `unit`, and fills `von_mises` [N].
  void average(double unit, std::span<double> sums, std::span<double> von_mises) const;

  /// Where there are sides, this fills `stress` [N, 6] and `von_mises` [N] from each node's most stressed one, and
  /// replaces each of `corners` [E, width, 6] by its own side's average. All are multiplied by `unit`.
  void average_sides(std::span<double> corners, double unit, std::span<double> stress,
                     std::span<double> von_mises) const;

 private:
  /// Numbers the sides of the node's corners from 0, and returns how many there are.
  int divide(Index node);

  const Mesh& mesh_;
  Incidence incidence_;
  std::vector<std::int32_t> regions_;  ///< Empty if there is only one.
  Jumps young_jumps_;
  std::optional<Jumps> poisson_jumps_;  ///< Absent where the ratio has no jump.
  std::vector<double> young_;           ///< The moduli that the sides were found for.
  std::vector<std::int32_t> sides_;     ///< The side of each of Incidence::corners.
  std::vector<std::int32_t> side_counts_;
  bool has_sides_ = false;
};

}  // namespace fempinn::detail
