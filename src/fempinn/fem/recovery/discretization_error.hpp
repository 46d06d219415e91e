#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <fempinn/fem/recovery/face_energy.hpp>
#include <fempinn/mesh/face_table.hpp>

namespace fempinn::detail {

/// Estimates the mesh's own error from what the exact solution keeps continuous across any face, whatever materials
/// meet there: the traction on the face, and the strain within it. It is an estimate, and bounds nothing.
/// docs/reference/results.md derives it. Between materials, it takes the arithmetic means of Lame's constants and the
/// harmonic mean of the elasticity in plane stress. At large deformation it measures the Cauchy stress with the
/// undeformed material's constants. It misses the locking of cells other than the 8-node brick: on Lame's cylinder at
/// a Poisson's ratio of 0.4999 it gave 0.06 to 0.4 of their error.
///
/// It takes the elements' stresses in order, and remembers each only until its last neighbour has come.
class DiscretizationError {
 public:
  struct Sample {
    std::span<const double> young;         ///< [E]
    std::span<const double> forces;        ///< [N, 3]
    std::span<const double> displacement;  ///< [N, 3] where the stress is Cauchy's, and otherwise empty.
  };

  /// All are borrowed: `poisson` is [E], and `fixed` is [N, 3] or empty. Only the constructor allocates.
  DiscretizationError(const Mesh& mesh, const FaceTable& faces, std::span<const double> poisson,
                      std::span<const std::uint8_t> fixed);
  /// The most memory that it holds, however the elements are numbered.
  static std::size_t bytes(const Mesh& mesh);

  /// The sample's arrays are borrowed until the last `add`.
  void start(const Sample& sample);
  /// Takes the corner stresses [count, width, 6] of the next elements.
  void add(std::span<const double> corner_stress);
  /// The energy norm of the error over that of the finite-element solution.
  double estimate(double strain_energy) const;

 private:
  /// How the stress varies at the centre of a quadratic element.
  struct Trend {
    Point centre;
    Vec3<Voigt<float>> slopes;  ///< Along x, y and z.
  };

  void remember(Index element, const double* corner_stress);
  Trend trend_of(Index element) const;
  const Voigt<float>* stresses_of(Index element) const { return &stresses_[vertices_ * (element & mask_)]; }

  template <int corners>
  double face_error(Index element, int side) const;
  template <int corners>
  float jump_energy(Index element, int side) const;
  template <int corners>
  float excess_energy(Index element, int side) const;
  float kink_energy(Index element, int side) const;

  Point place(Index node) const;
  Vec3<FaceValues> flat_normal(Index element, int side) const;
  Vec3<FaceValues> normals(Index element, int side) const;
  bool is_quadratic(Index element) const { return !trends_.empty() && cell_of(mesh_, element).is_quadratic(); }

  const Mesh& mesh_;
  const FaceTable& faces_;
  std::span<const double> poisson_;
  std::span<const std::uint8_t> fixed_;
  std::vector<float> volumes_;  ///< Each element's volume, times the `shape_weight` of its cell.

  // These are rings, in which an element has the place `element & mask_`.
  Index mask_, vertices_;
  std::vector<Voigt<float>> stresses_;  ///< Each element has `vertices_` of them.
  std::vector<ElasticConstants> constants_;
  std::vector<Trend> trends_;  ///< Empty if all elements are linear.

  Sample sample_;
  Index next_ = 0;
  double squared_error_ = 0;
};

}  // namespace fempinn::detail
