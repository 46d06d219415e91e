#include <fempinn/fem/recovery/discretization_error.hpp>

#include <algorithm>
#include <cmath>

#include <fempinn/fem/isotropic.hpp>

namespace fempinn::detail {
namespace {

/// A value at each corner of a face. Single precision is ample for an estimate, and fills one vector register.
using FaceValues = float __attribute__((vector_size(16)));

FaceValues everywhere(double value) { return FaceValues{} + static_cast<float>(value); }

Voigt<FaceValues> face_stress(std::span<const double> corner_stress, const FaceTable::Corners& corners) {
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

double face_mean(const FaceValues& terms) { return (terms[0] + terms[1] + terms[2] + terms[3]) * (1.0 / 36); }

/// Twice the least energy density that a stress with this traction can have.
FaceValues traction_energy(const Vec3<FaceValues>& whole, const Vec3<FaceValues>& n, double shear,
                           double longitudinal) {
  const FaceValues across = dot(whole, n);
  return everywhere(1 / longitudinal) * square_terms(across) + everywhere(1 / shear) * square_terms(whole - across * n);
}

/// Twice the least energy density, over 2 mu, of a strain with these components in the plane. The shears are a
/// tensor's.
FaceValues plane_energy(const Voigt<FaceValues>& e, const Vec3<FaceValues>& n, double plane_ratio) {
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
         everywhere(plane_ratio) * square_terms(normals[0] + normals[1] + normals[2]);
}

Vec3<FaceValues> everywhere(const Point& n) { return {everywhere(n[0]), everywhere(n[1]), everywhere(n[2])}; }

}  // namespace

DiscretizationError::DiscretizationError(const Mesh& mesh, const FaceTable& faces, std::span<const double> poisson,
                                         std::span<const std::uint8_t> fixed)
    : mesh_(mesh),
      faces_(faces),
      poisson_(poisson),
      fixed_(fixed),
      volumes_(element_volumes(mesh)),
      constants_(mesh.element_count()) {}

std::size_t DiscretizationError::bytes(const Mesh& mesh) {
  return (sizeof(double) + sizeof(Constants)) * mesh.element_count();
}

double DiscretizationError::estimate(const Sample& sample) {
  if (!(sample.strain_energy > 0)) return 0;
  for (Index element = 0; element < mesh_.element_count(); ++element) {
    const double young = sample.young[element], nu = poisson_[element];
    const auto [lambda, mu] = unit_material(nu).times(young);
    constants_[element] = {mu, lambda + 2 * mu, (1 + nu) / young, nu / young, nu / (1 - nu)};
  }

  double squared_error = 0;
  for (Index element = 0; element < mesh_.element_count(); ++element) {
    for (int face = 0; face < FaceTable::faces; ++face) {
      const Index other = faces_.neighbour(element, face);
      if (other > element) squared_error += inner_face(sample, element, face, other);
      if (other == FaceTable::none) squared_error += outer_face(sample, element, face);
    }
  }
  return std::sqrt(std::max(squared_error, 0.0) / (2 * sample.strain_energy));
}

/// An error that runs linearly from -J / 2 to J / 2 across each element leaves jumps of J, and has a mean square of
/// J^2 / 12. Between materials the stiffer takes up a jump in traction, and the softer one in strain.
double DiscretizationError::inner_face(const Sample& sample, Index element, int face, Index other) const {
  const FaceTable::Corners corners = FaceTable::corners(element, face);
  const Point direction = normal(sample, corners);
  if (dot(direction, direction) == 0) return 0;  // The face is collapsed to a line.
  const Vec3<FaceValues> n = everywhere(direction);
  const Voigt<FaceValues> here = face_stress(sample.corner_stress, corners);
  const Voigt<FaceValues> there = face_stress(sample.corner_stress, faces_.facing_corners(element, face));
  const Constants &a = constants_[element], &b = constants_[other];

  Voigt<FaceValues> strain_jump = everywhere(a.direct) * here - everywhere(b.direct) * there;
  const FaceValues lateral = everywhere(a.lateral) * trace(here) - everywhere(b.lateral) * trace(there);
  for (int k = 0; k < 3; ++k) strain_jump[k] -= lateral;
  const FaceValues energy =
      traction_energy(traction(here - there, n), n, (a.shear + b.shear) / 2, (a.longitudinal + b.longitudinal) / 2) +
      everywhere(2 / (a.direct + b.direct)) * plane_energy(strain_jump, n, (a.plane_ratio + b.plane_ratio) / 2);
  return (volumes_[element] + volumes_[other]) * (1.0 / 24) * face_mean(energy);
}

/// A face carries no traction along an axis if it has no force along it, and is not held along it as a whole. What it
/// has is then half the jump to a mirror image, and only its own half of the error counts.
double DiscretizationError::outer_face(const Sample& sample, Index element, int face) const {
  const FaceTable::Corners corners = FaceTable::corners(element, face);
  const Vec3<FaceValues> n = everywhere(normal(sample, corners));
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
  return volumes_[element] / 6 * face_mean(traction_energy(excess, n, own.shear, own.longitudinal));
}

Point DiscretizationError::normal(const Sample& sample, const FaceTable::Corners& corners) const {
  const auto diagonal = [&](std::span<const double> field, int from) {
    const double* start = &field[3 * Index{mesh_.elements[corners[from]]}];
    const double* end = &field[3 * Index{mesh_.elements[corners[from + 2]]}];
    return Point{end[0] - start[0], end[1] - start[1], end[2] - start[2]};
  };
  Point first = diagonal(mesh_.nodes, 0), second = diagonal(mesh_.nodes, 1);
  if (!sample.displacement.empty()) {
    first += diagonal(sample.displacement, 0);
    second += diagonal(sample.displacement, 1);
  }
  const Point area = cross(first, second);
  const double size = norm(area);
  return size > 0 ? 1 / size * area : Point{};
}

}  // namespace fempinn::detail
