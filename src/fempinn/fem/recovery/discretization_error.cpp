#include <fempinn/fem/recovery/discretization_error.hpp>

#include <algorithm>
#include <bit>
#include <cmath>

namespace fempinn::detail {
namespace {

/// An error that runs linearly from -J / 2 to J / 2 across each element leaves jumps of J, and has a mean square of
/// J^2 / 12.
constexpr double jump_share = 1.0 / 12;
/// A quadratic element fits a line to a parabola. That leaves no jump, but a kink K in the change over an element's
/// length, and a mean square of K^2 / 720.
constexpr double kink_share = 1.0 / 720;

/// A force under this share of the largest on its face is only the rounding of another.
constexpr double negligible_force = 1e-9;

/// A cell with fewer vertices than a brick is longer for its volume, and so has more error for the same jumps. The
/// power is fitted to the tetrahedra and wedges of examples/verification.cpp.
double shape_weight(const Cell& cell) {
  const double ratio = 8.0 / cell.vertex_count();
  return ratio * std::sqrt(ratio);
}

inline Voigt<FaceValues> face_stress(const Voigt<float>* vertices, const FaceTable::Corners& corners) {
  const Voigt<float>&a = vertices[corners[0]], &b = vertices[corners[1]], &c = vertices[corners[2]],
        &d = vertices[corners[3]];
  Voigt<FaceValues> stress;
  FEMPINN_UNROLL
  for (int k = 0; k < 6; ++k) stress[k] = FaceValues{a[k], b[k], c[k], d[k]};
  return stress;
}

/// Scales a vector to unit length, unless it is zero.
Vec3<float> direction_of(const Point& vector) {
  const Vec3<float> rounded{static_cast<float>(vector[0]), static_cast<float>(vector[1]),
                            static_cast<float>(vector[2])};
  const float square = dot(rounded, rounded);
  return (square > 0 ? 1 / std::sqrt(square) : 0) * rounded;
}

/// The most vertices of any cell in a mesh, and whether any is quadratic.
struct CellNeeds {
  Index vertices = 0;
  bool has_quadratic = false;

  explicit CellNeeds(const Mesh& mesh) {
    for (Index element = 0, count = mesh.element_count(); element < count; ++element) {
      const Cell& cell = cell_of(mesh, element);
      vertices = std::max<Index>(vertices, cell.vertex_count());
      has_quadratic = has_quadratic || cell.is_quadratic();
    }
  }
};

}  // namespace

DiscretizationError::DiscretizationError(const Mesh& mesh, const FaceTable& faces, std::span<const double> poisson,
                                         std::span<const std::uint8_t> fixed)
    : mesh_(mesh),
      faces_(faces),
      poisson_(poisson),
      fixed_(fixed),
      volumes_(mesh.element_count()),
      mask_(static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(faces.bandwidth()) + 1)) - 1) {
  for (Index element = 0; element < std::ssize(volumes_); ++element) {
    volumes_[element] = static_cast<float>(shape_weight(cell_of(mesh, element)) * element_volume(mesh, element));
  }
  const CellNeeds needs(mesh);
  const Index places = std::min(mask_ + 1, mesh.element_count());
  vertices_ = needs.vertices;
  stresses_.resize(vertices_ * places);
  constants_.resize(places);
  if (needs.has_quadratic) trends_.resize(places);
}

std::size_t DiscretizationError::bytes(const Mesh& mesh) {
  const CellNeeds needs(mesh);
  return mesh.element_count() * (sizeof(float) + sizeof(ElasticConstants) + needs.vertices * sizeof(Voigt<float>) +
                                 (needs.has_quadratic ? sizeof(Trend) : 0));
}

void DiscretizationError::start(const Sample& sample) {
  sample_ = sample;
  next_ = 0;
  squared_error_ = 0;
}

[[gnu::flatten]] void DiscretizationError::add(std::span<const double> corner_stress) {
  for (Index row = 0; row < std::ssize(corner_stress); row += Index{6} * mesh_.width) {
    const Index element = next_++;
    remember(element, &corner_stress[row]);
    for (int side = 0; side < element_sides; ++side) {
      const FaceTable::Link& link = faces_[element][side];
      if (link.neighbour() == FaceTable::absent || link.neighbour() > element) continue;
      const bool is_triangle = link.corners()[2] == link.corners()[3];
      squared_error_ += is_triangle ? face_error<3>(element, side) : face_error<4>(element, side);
    }
  }
}

double DiscretizationError::estimate(double strain_energy) const {
  return strain_energy > 0 ? std::sqrt(std::max(squared_error_, 0.0) / (2 * strain_energy)) : 0;
}

void DiscretizationError::remember(Index element, const double* corner_stress) {
  const Index slot = element & mask_;
  for (Index vertex = 0; vertex < vertices_; ++vertex, corner_stress += 6) {
    Voigt<float> stress;
    FEMPINN_UNROLL
    for (int k = 0; k < 6; ++k) stress[k] = static_cast<float>(corner_stress[k]);
    stresses_[vertices_ * slot + vertex] = stress;
  }
  const bool is_as_before =
      element > 0 && sample_.young[element] == sample_.young[element - 1] && poisson_[element] == poisson_[element - 1];
  constants_[slot] = is_as_before ? constants_[(element - 1) & mask_]
                                  : ElasticConstants::of(sample_.young[element], poisson_[element]);
  if (is_quadratic(element)) trends_[slot] = trend_of(element);
}

DiscretizationError::Trend DiscretizationError::trend_of(Index element) const {
  const ElementNodes nodes(mesh_, element);
  const Cell& linear = nodes.cell().linear();
  const auto [normals, jacobian] = nodes.frame_at(nodes.cell().centre());
  Trend trend{nodes.position_at(nodes.cell().centre()), {}};
  if (!(jacobian > 0)) return trend;
  for (int vertex = 0; vertex < linear.vertex_count(); ++vertex) {
    const Point& natural = linear.centre().slopes[vertex];
    const Point slope = 1 / jacobian * (natural[0] * normals[0] + natural[1] * normals[1] + natural[2] * normals[2]);
    for (int axis = 0; axis < 3; ++axis)
      trend.slopes[axis] += static_cast<float>(slope[axis]) * stresses_of(element)[vertex];
  }
  return trend;
}

/// A face's part of the error squared. On the surface the jump is to a mirror image, so it is twice the excess, and
/// half of its error is inside.
template <int corners>
double DiscretizationError::face_error(Index element, int side) const {
  const Index other = faces_[element][side].neighbour();
  if (other == FaceTable::none) return 2 * jump_share * volumes_[element] * excess_energy<corners>(element, side);
  double density = jump_share * jump_energy<corners>(element, side);
  if (is_quadratic(element) && is_quadratic(other)) density += kink_share * kink_energy(element, side);
  return (volumes_[element] + volumes_[other]) / 2 * density;
}

/// Between materials the stiffer takes up a jump in traction, and the softer one in strain. Within one material those
/// two parts add up to the energy of the jump in stress.
template <int corners>
float DiscretizationError::jump_energy(Index element, int side) const {
  using Energy = FaceEnergy<corners>;
  const FaceTable::Link& link = faces_[element][side];
  const Voigt<FaceValues> here = face_stress(stresses_of(element), link.corners());
  const Voigt<FaceValues> there = face_stress(stresses_of(link.neighbour()), link.facing_corners());
  const ElasticConstants &a = constants_[element & mask_], &b = constants_[link.neighbour() & mask_];
  if (a == b) return Energy::of_stress(here - there, a);

  const Vec3<FaceValues> n = normals(element, side);
  if (dot(n, n)[0] == 0) return 0;
  Voigt<FaceValues> strain_jump = a.direct * here - b.direct * there;
  const FaceValues lateral = a.lateral * trace(here) - b.lateral * trace(there);
  for (int k = 0; k < 3; ++k) strain_jump[k] -= lateral;
  return Energy::of_traction(traction(here - there, n), n, (a.shear + b.shear) / 2,
                             (a.longitudinal + b.longitudinal) / 2) +
         2 / (a.direct + b.direct) * Energy::of_plane_strain(strain_jump, n, (a.plane_ratio + b.plane_ratio) / 2);
}

/// The excess is the traction that a face on the surface should not carry: that along each axis where it has no force,
/// and is not held as a whole.
template <int corners>
float DiscretizationError::excess_energy(Index element, int side) const {
  const Vec3<FaceValues> n = normals(element, side);
  Vec3<FaceValues> excess = traction(face_stress(stresses_of(element), faces_[element][side].corners()), n);
  const auto nodes = mesh_.nodes_of(element);
  const Facet& facet = cell_of(mesh_, element).facets()[side];
  Point loads{};
  std::array<bool, 3> is_held;
  is_held.fill(!fixed_.empty());
  for (const int node : facet.nodes) {
    for (int axis = 0; axis < 3; ++axis) {
      const Index dof = 3 * Index{nodes[node]} + axis;
      loads[axis] += std::abs(sample_.forces[dof]);
      is_held[axis] = is_held[axis] && fixed_[dof] != 0;
    }
  }
  for (int axis = 0; axis < 3; ++axis) {
    if (is_held[axis] || loads[axis] > negligible_force * std::ranges::max(loads.values)) excess[axis] = FaceValues{};
  }
  const ElasticConstants& own = constants_[element & mask_];
  return FaceEnergy<corners>::of_traction(excess, n, own.shear, own.longitudinal);
}

/// The kink is how far two elements differ in the change of traction from one centre to the other. Between materials
/// the exact solution has one too.
float DiscretizationError::kink_energy(Index element, int side) const {
  const Index here = element & mask_, there = faces_[element][side].neighbour() & mask_;
  if (constants_[here] != constants_[there]) return 0;
  const Trend &a = trends_[here], &b = trends_[there];
  Voigt<float> kink{};
  for (int axis = 0; axis < 3; ++axis) {
    kink += static_cast<float>(b.centre[axis] - a.centre[axis]) * (b.slopes[axis] - a.slopes[axis]);
  }
  const Vec3<FaceValues> n = flat_normal(element, side);
  return FaceEnergy<3>::of_traction(traction(face_stress(&kink, {}), n), n, constants_[here].shear,
                                    constants_[here].longitudinal);
}

inline Point DiscretizationError::place(Index node) const {
  const std::span<const double> u = sample_.displacement;
  return u.empty() ? position(mesh_, node)
                   : position(mesh_, node) + Point{u[3 * node], u[3 * node + 1], u[3 * node + 2]};
}

Vec3<FaceValues> DiscretizationError::flat_normal(Index element, int side) const {
  const std::int32_t* nodes = &mesh_.elements[mesh_.width * element];
  const auto [a, b, c, d] = faces_[element][side].corners();
  const Vec3<float> n = direction_of(cross(place(nodes[c]) - place(nodes[a]), place(nodes[d]) - place(nodes[b])));
  return {at_all_corners(n[0]), at_all_corners(n[1]), at_all_corners(n[2])};
}

/// The unit normal at each corner, or zero if the face has no area. It turns over a curved face.
Vec3<FaceValues> DiscretizationError::normals(Index element, int side) const {
  Vec3<FaceValues> n = flat_normal(element, side);
  if (!is_quadratic(element)) return n;
  const Facet& facet = cell_of(mesh_, element).facets()[side];
  const auto at = [&](int k) { return place(mesh_.elements[mesh_.width * element + facet.nodes[k]]); };
  for (int k = 0, count = facet.vertex_count; k < count; ++k) {
    const int next = (k + 1) % count, last = (k + count - 1) % count;
    const auto tangent = [&](int middle, int end) { return 4.0 * (at(middle) - at(k)) - (at(end) - at(k)); };
    const Vec3<float> own = direction_of(cross(tangent(count + k, next), tangent(count + last, last)));
    // An edge that is collapsed, or has its node at a quarter, has no tangent at the corner.
    if (own[0] * n[0][k] + own[1] * n[1][k] + own[2] * n[2][k] < 0.5f) continue;
    for (int axis = 0; axis < 3; ++axis) n[axis][k] = own[axis];
  }
  return n;
}

}  // namespace fempinn::detail
