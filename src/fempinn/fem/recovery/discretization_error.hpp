#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include <fempinn/fem/element_geometry.hpp>
#include <fempinn/fem/recovery/face_table.hpp>

namespace fempinn::detail {

/// Estimates the mesh's own error from what the exact solution keeps continuous across any face, whatever materials
/// meet there: the traction on the face, and the strain within it. It is an estimate, and bounds nothing.
/// docs/results.md derives it.
class DiscretizationError {
 public:
  struct Sample {
    std::span<const double> young;          ///< [E]
    std::span<const double> forces;         ///< [N, 3]
    std::span<const double> corner_stress;  ///< [E, 8, 6]
    std::span<const double> displacement;   ///< [N, 3] where the stress is Cauchy's, and otherwise empty.
    double strain_energy;
  };

  /// All are borrowed: `poisson` is [E], and `fixed` is [N, 3] or empty. Only the constructor allocates.
  DiscretizationError(const Mesh& mesh, const FaceTable& faces, std::span<const double> poisson,
                      std::span<const std::uint8_t> fixed);
  static std::size_t bytes(const Mesh& mesh);

  /// The energy norm of the error over that of the finite-element solution.
  double estimate(const Sample& sample);

 private:
  /// An element's elastic constants, in the forms that the faces need.
  struct Constants {
    float shear, longitudinal;  ///< Mu, and lambda + 2 mu.
    float direct, lateral;      ///< The strain is direct sigma - lateral tr(sigma) I.
    float plane_ratio;          ///< Lambda in plane stress, over 2 mu.
    float per_bulk;             ///< One over nine times the bulk modulus.

    bool operator==(const Constants&) const = default;
  };
  /// Each face's unit normal, or zero if the face is collapsed to a line.
  using Normals = std::array<Vec3<float>, FaceTable::faces>;

  void find_normals(std::span<const double> displacement);
  float inner_face(const Sample& sample, Index element, int face, Index other) const;
  float outer_face(const Sample& sample, Index element, int face) const;

  const Mesh& mesh_;
  const FaceTable& faces_;
  std::span<const double> poisson_;
  std::span<const std::uint8_t> fixed_;
  std::vector<double> volumes_;
  std::vector<Constants> constants_;
  std::vector<Normals> normals_;
};

}  // namespace fempinn::detail
