#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <fempinn/fem/recovery/jumps.hpp>
#include <fempinn/fem/small_vector.hpp>

namespace fempinn::detail {

inline double squared_von_mises(const Voigt<double>& s) {
  const double xy = s[0] - s[1], yz = s[1] - s[2], zx = s[2] - s[0];
  return (xy * xy + yz * yz + zx * zx) / 2 + 3 * (s[3] * s[3] + s[4] * s[4] + s[5] * s[5]);
}

/// Averages the elements' corner stresses at the nodes without mixing materials. The elements at a node fall into
/// sides, between which the modulus or Poisson's ratio jumps, and each side has an average of its own.
class NodalStress {
 public:
  /// The mesh and its faces are borrowed. `poisson` is [E]. Only the constructor allocates.
  NodalStress(const Mesh& mesh, const FaceTable& faces, std::span<const double> poisson);
  static std::size_t bytes(const Mesh& mesh);

  /// Finds the sides for these moduli [E].
  void set_moduli(std::span<const double> young);
  /// Whether any node has more than one side.
  bool has_sides() const { return has_sides_; }

  /// Fills `stress` [N, 6] and `von_mises` [N] from each node's most stressed side, times `unit`. If there are sides,
  /// it also replaces each of `corners` [E, 8, 6] by its own side's average, times `unit`.
  void average(std::span<double> corners, double unit, std::span<double> stress, std::span<double> von_mises) const;

 private:
  /// Numbers the sides of the node's corners from 0, and returns how many there are.
  int divide(Index node);

  Incidence incidence_;
  Jumps young_jumps_;
  std::optional<Jumps> poisson_jumps_;  ///< Absent where the ratio is uniform.
  std::vector<double> young_;           ///< The moduli that the sides were found for.
  std::vector<std::int32_t> sides_;     ///< The side of each of Incidence::corners.
  std::vector<std::int32_t> side_counts_;
  bool has_sides_ = false;
};

}  // namespace fempinn::detail
