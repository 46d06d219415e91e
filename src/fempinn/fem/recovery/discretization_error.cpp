#include <fempinn/fem/recovery/discretization_error.hpp>

#include <algorithm>
#include <cmath>

namespace fempinn::detail {
namespace {

/// A value at each corner of a face. Single precision is ample for an estimate, and fills one vector register.
using FaceValues = float __attribute__((vector_size(16)));

inline Voigt<FaceValues> face_stress(std::span<const double> corner_stress, const FaceTable::Corners& corners) {
  using Doubles = double __attribute__((vector_size(32)));
  const double *a = &corner_stress[6 * corners[0]], *b = &corner_stress[6 * corners[1]];
  const double *c = &corner_stress[6 * corners[2]], *d = &corner_stress[6 * corners[3]];
  Voigt<FaceValues> stress;
  FEMPINN_UNROLL
  for (int k = 0; k < 6; ++k) stress[k] = __builtin_convertvector(Doubles{a[k], b[k], c[k], d[k]}, FaceValues);
  return stress;
}

/// The terms that `face_mean` adds up to the mean square of a bilinear field.
FaceValues square_terms(const FaceValues& v) {
  return v * (4 * (v + FaceValues{v[1], v[2], v[3], v[0]}) + FaceValues{v[2], v[3], v[0], v[1]});
}

FaceValues square_terms(const Vec3<FaceValues>& v) {
  return square_terms(v[0]) + square_terms(v[1]) + square_terms(v[2]);
}

float face_mean(const FaceValues& terms) { return (terms[0] + terms[1] + terms[2] + terms[3]) * (1.0f / 36); }

/// Twice the least energy density that a stress with this traction can have.
inline FaceValues traction_energy(const Vec3<FaceValues>& whole, const Vec3<FaceValues>& n, float shear,
                                  float longitudinal) {
  const FaceValues across = dot(whole, n);
  return 1 / longitudinal * square_terms(across) + 1 / shear * square_terms(whole - across * n);
}

/// Twice the least energy density, over 2 mu, of a strain with these components in the plane. The shears are a
/// tensor's.
FaceValues plane_energy(const Voigt<FaceValues>& e, const Vec3<FaceValues>& n, float plane_ratio) {
  // The part in the plane is e - n (x) h - h (x) n.
  const Vec3<FaceValues> along = traction(e, n), h = along - 0.5f * dot(along, n) * n;
  Vec3<FaceValues> normals, shears;
  FEMPINN_UNROLL
  for (int i = 0; i < 3; ++i) {
    const int j = (i + 1) % 3;
    normals[i] = e[i] - 2 * h[i] * n[i];
    shears[i] = e[3 + i] - h[i] * n[j] - h[j] * n[i];
  }
  return square_terms(normals) + 2 * square_terms(shears) +
         plane_ratio * square_terms(normals[0] + normals[1] + normals[2]);
}

/// Twice the energy density of a stress. Its deviator and its pressure are taken apart, so that nothing cancels.
FaceValues stress_energy(const Voigt<FaceValues>& s, float direct, float per_bulk) {
  const Vec3<FaceValues> differences{s[0] - s[1], s[1] - s[2], s[2] - s[0]}, shears{s[3], s[4], s[5]};
  return direct * ((1.0f / 3) * square_terms(differences) + 2 * square_terms(shears)) +
         per_bulk * square_terms(trace(s));
}

Vec3<FaceValues> at_all_corners(const Vec3<float>& n) {
  return {FaceValues{n[0], n[0], n[0], n[0]}, FaceValues{n[1], n[1], n[1], n[1]}, FaceValues{n[2], n[2], n[2], n[2]}};
}

}  // namespace

DiscretizationError::DiscretizationError(const Mesh& mesh, const FaceTable& faces, std::span<const double> poisson,
                                         std::span<const std::uint8_t> fixed)
    : mesh_(mesh),
      faces_(faces),
      poisson_(poisson),
      fixed_(fixed),
      volumes_(element_volumes(mesh)),
      constants_(mesh.element_count()),
      normals_(mesh.element_count()) {
  find_normals({});
}

std::size_t DiscretizationError::bytes(const Mesh& mesh) {
  return (sizeof(double) + sizeof(Constants) + sizeof(Normals)) * mesh.element_count();
}

double DiscretizationError::estimate(const Sample& sample) {
  if (!(sample.strain_energy > 0)) return 0;
  if (!sample.displacement.empty()) find_normals(sample.displacement);
  for (Index element = 0; element < mesh_.element_count(); ++element) {
    const auto young = static_cast<float>(sample.young[element]), nu = static_cast<float>(poisson_[element]);
    const auto slack = static_cast<float>(1 - 2 * poisson_[element]);
    const float mu = young / (2 + 2 * nu), per_young = 1 / young;
    constants_[element] = {mu,
                           2 * mu * (1 - nu) / slack,
                           (1 + nu) * per_young,
                           nu * per_young,
                           nu / (1 - nu),
                           slack * per_young * (1.0f / 3)};
  }

  // An error that runs linearly from -J / 2 to J / 2 across each element leaves jumps of J, and has a mean square of
  // J^2 / 12. On the surface the jump is to a mirror image, so it is twice the excess, and half of its error is inside.
  double squared_error = 0;
  for (Index element = 0; element < mesh_.element_count(); ++element) {
    for (int face = 0; face < FaceTable::faces; ++face) {
      const Index other = faces_.neighbour(element, face);
      if (other > element) {
        squared_error += (volumes_[element] + volumes_[other]) * inner_face(sample, element, face, other);
      } else if (other == FaceTable::none) {
        squared_error += 4 * volumes_[element] * outer_face(sample, element, face);
      }
    }
  }
  return std::sqrt(std::max(squared_error / 24, 0.0) / (2 * sample.strain_energy));
}

/// The mean of the jump squared. Between materials the stiffer takes up a jump in traction, and the softer one in
/// strain. Within one material those two parts add up to the energy of the jump in stress.
float DiscretizationError::inner_face(const Sample& sample, Index element, int face, Index other) const {
  const Vec3<float>& normal = normals_[element][face];
  if (dot(normal, normal) == 0) return 0;
  const Voigt<FaceValues> here = face_stress(sample.corner_stress, FaceTable::corners(element, face));
  const Voigt<FaceValues> there = face_stress(sample.corner_stress, faces_.facing_corners(element, face));
  const Constants &a = constants_[element], &b = constants_[other];
  if (a == b) return face_mean(stress_energy(here - there, a.direct, a.per_bulk));

  const Vec3<FaceValues> n = at_all_corners(normal);
  Voigt<FaceValues> strain_jump = a.direct * here - b.direct * there;
  const FaceValues lateral = a.lateral * trace(here) - b.lateral * trace(there);
  for (int k = 0; k < 3; ++k) strain_jump[k] -= lateral;
  return face_mean(
      traction_energy(traction(here - there, n), n, (a.shear + b.shear) / 2, (a.longitudinal + b.longitudinal) / 2) +
      2 / (a.direct + b.direct) * plane_energy(strain_jump, n, (a.plane_ratio + b.plane_ratio) / 2));
}

/// The mean square of the traction that the face should not carry: that along each axis where it has no force, and is
/// not held as a whole.
float DiscretizationError::outer_face(const Sample& sample, Index element, int face) const {
  const FaceTable::Corners corners = FaceTable::corners(element, face);
  const Vec3<FaceValues> n = at_all_corners(normals_[element][face]);
  Vec3<FaceValues> excess = traction(face_stress(sample.corner_stress, corners), n);
  for (int axis = 0; axis < 3; ++axis) {
    bool is_loaded = false, is_held = !fixed_.empty();
    for (const Index corner : corners) {
      const Index dof = 3 * Index{mesh_.elements[corner]} + axis;
      is_loaded = is_loaded || sample.forces[dof] != 0;
      is_held = is_held && fixed_[dof] != 0;
    }
    if (is_loaded || is_held) excess[axis] = FaceValues{};
  }
  const Constants& own = constants_[element];
  return face_mean(traction_energy(excess, n, own.shear, own.longitudinal));
}

/// A face between two elements gets its normal in the earlier one.
void DiscretizationError::find_normals(std::span<const double> displacement) {
  for (Index element = 0; element < mesh_.element_count(); ++element) {
    for (int face = 0; face < FaceTable::faces; ++face) {
      if (const Index other = faces_.neighbour(element, face); other != FaceTable::none && other < element) continue;
      const FaceTable::Corners corners = FaceTable::corners(element, face);
      const auto diagonal = [&](std::span<const double> field, int from) {
        const double* start = &field[3 * Index{mesh_.elements[corners[from]]}];
        const double* end = &field[3 * Index{mesh_.elements[corners[from + 2]]}];
        return Point{end[0] - start[0], end[1] - start[1], end[2] - start[2]};
      };
      Point first = diagonal(mesh_.nodes, 0), second = diagonal(mesh_.nodes, 1);
      if (!displacement.empty()) {
        first += diagonal(displacement, 0);
        second += diagonal(displacement, 1);
      }
      const Point area = cross(first, second);
      const double scale = dot(area, area) > 0 ? 1 / norm(area) : 0;
      for (int axis = 0; axis < 3; ++axis) normals_[element][face][axis] = static_cast<float>(scale * area[axis]);
    }
  }
}

}  // namespace fempinn::detail
