#pragma once

#include <optional>
#include <span>
#include <vector>

#include <fempinn/mesh/face_table.hpp>

namespace fempinn::detail {

/// Tells where a positive property of the elements jumps, and where it only varies as a sampled field does.
/// Any difference is a jump unless the values are a field. They are one if there are more than six, and either nine in
/// ten neighbours differ or most steps along a line of elements are followed by another in the same direction. A field
/// jumps where the values at a node differ by over a factor of 10. It also jumps at a step of over 5% that is eight
/// times the steps beside it, if that step ends a plateau or is sixteen times the field's usual one.
class Jumps {
 public:
  /// Both are borrowed.
  Jumps(const Mesh& mesh, const FaceTable& faces);
  static std::size_t bytes(const Mesh& mesh) { return sizeof(double) * (mesh.element_count() + mesh.node_count()); }

  /// Takes the property's values [E]. It allocates nothing.
  void find(std::span<const double> values);

  /// Whether it is already certain that no node lies on a jump. If so, the levels and tolerances may be stale.
  bool are_ruled_out() const { return are_ruled_out_; }
  /// The logarithm of an element's value.
  double level(Index element) const { return levels_[element]; }
  /// The elements at a node whose levels are further apart than this lie on different sides of a jump.
  double tolerance(Index node) const { return tolerances_[node]; }

 private:
  struct Steps;
  Steps survey_steps() const;
  std::optional<double> step_past(Index element, int side, double step) const;
  bool stands_out(Index element, int side, double usual_step) const;

  const Mesh& mesh_;
  const FaceTable& faces_;
  std::vector<double> levels_, tolerances_;
  bool are_ruled_out_ = true;
};

}  // namespace fempinn::detail
