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
  /// The mesh and its faces are borrowed. `poisson` is [E]. `regions` is [E] or empty, and no side spans two regions.
  /// Only the constructor allocates.
  NodalStress(const Mesh& mesh, const FaceTable& faces, std::span<const double> poisson,
              std::span<const std::int32_t> regions = {});
  static std::size_t bytes(const Mesh& mesh);

  /// Finds the sides for these moduli [E].
  void set_moduli(std::span<const double> young);
  /// The number of the side that a position in Mesh::elements is on, at its node.
  int side_of(Index corner) const { return has_sides_ ? sides_[corner] : 0; }

  /// Starts the sums of a sample in `stress` [N, 6], which is borrowed until `average`.
  void start(std::span<double> stress);
  /// Adds the corner stresses [count, width, 6] of some elements from `first` on.
  void add(Index first, std::span<const double> corners);
  /// Gives each node the mean of its most stressed side, times `unit`, and fills `von_mises` [N].
  void average(double unit, std::span<double> von_mises);

  /// After `average`, these give the fields of the same names in SampleResult.
  std::span<const double> side_stress() const { return others_; }
  std::span<const std::int32_t> corner_sides() const { return corner_sides_; }

 private:
  /// Numbers the sides of the node's corners from 0, and returns how many there are.
  int divide(Index node);
  double* sum_of(Index node, int side);
  /// Leaves the most stressed side's mean in the place of the first.
  void average_sides(Index node);

  const Mesh& mesh_;
  Incidence incidence_;
  std::vector<std::int32_t> regions_;  ///< Empty if there is only one.
  Jumps young_jumps_;
  std::optional<Jumps> poisson_jumps_;  ///< Absent where the ratio has no jump.
  std::vector<double> young_;           ///< The moduli that the sides were found for.
  std::vector<std::uint16_t> sides_;    ///< The side of each corner.
  /// [N + 1]: a node's first side is summed in `stress_`, and its others in the rows of `others_` from here on.
  std::vector<std::int32_t> first_others_;
  std::span<double> stress_;
  std::vector<double> others_;
  std::vector<std::int32_t> corner_sides_;
  bool has_sides_ = false;  ///< Whether any node has more than one side.
};

}  // namespace fempinn::detail
