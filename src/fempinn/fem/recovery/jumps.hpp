#pragma once

#include <span>
#include <vector>

#include <fempinn/fem/recovery/face_table.hpp>

namespace fempinn::detail {

/// Tells where a positive property of the elements jumps, and where it only varies as a sampled field does.
/// docs/results.md gives the rule.
class Jumps {
 public:
  /// Both are borrowed.
  Jumps(const Mesh& mesh, const FaceTable& faces);
  static std::size_t bytes(const Mesh& mesh) { return sizeof(double) * (mesh.element_count() + mesh.node_count()); }

  /// Takes the property's values [E]. It allocates nothing.
  void find(std::span<const double> values);

  /// The logarithm of an element's value.
  double level(Index element) const { return levels_[element]; }
  /// The elements at a node whose levels are further apart than this lie on different sides of a jump.
  double tolerance(Index node) const { return tolerances_[node]; }

 private:
  struct Steps;
  Steps survey_steps() const;
  bool stands_out(Index element, int face, Index other, double usual_step) const;

  const Mesh& mesh_;
  const FaceTable& faces_;
  std::vector<double> levels_, tolerances_;
};

}  // namespace fempinn::detail
