#include <fempinn/case/nodal_loads.hpp>

#include <cmath>
#include <numbers>

#include <fempinn/core/wording.hpp>

namespace fempinn::detail {
namespace {

/// `integrate_face` for an eight-node hexahedron. Checkpoints hold a checksum of the forces, so the order of these sums
/// is part of the file format.
template <class Visit>
void integrate_hex8_face(const Mesh& mesh, Face face, const Visit& visit) {
  constexpr double xi[4] = {-1, 1, 1, -1}, eta[4] = {-1, -1, 1, 1};
  const Quad nodes = face_nodes(mesh, face);
  for (int point = 0; point < 4; ++point) {
    const double s = xi[point] * std::numbers::inv_sqrt3, t = eta[point] * std::numbers::inv_sqrt3;
    Point a{}, b{};  // The tangents along s and t.
    for (int corner = 1; corner < 4; ++corner) {
      // From the first corner, so that a mesh far from the origin loses no digits.
      const Point x = position(mesh, nodes[corner]) - position(mesh, nodes[0]);
      a += xi[corner] * (1 + t * eta[corner]) / 4 * x;
      b += eta[corner] * (1 + s * xi[corner]) / 4 * x;
    }
    const Point normal = cross(a, b);
    for (int corner = 0; corner < 4; ++corner) {
      visit(nodes[corner], (1 + s * xi[corner]) * (1 + t * eta[corner]) / 4, normal);
    }
  }
}

/// Calls `visit(node, shape, normal)` for each node at each point of a face's rule. `normal` points inward, and its
/// length is the area that the point stands for.
template <class Visit>
void integrate_face(const Mesh& mesh, Face face, const Visit& visit) {
  if (is_hex8(mesh, face / element_sides)) return integrate_hex8_face(mesh, face, visit);
  const auto nodes = mesh.nodes_of(face / element_sides);
  const Facet& facet = facet_of(mesh, face);
  for (const Facet::Sample& sample : facet.samples) {
    const Point normal = inward_normal(mesh, face, sample);
    for (std::size_t k = 0; k < facet.nodes.size(); ++k) visit(nodes[facet.nodes[k]], sample.values[k], normal);
  }
}

/// Calls `visit(node, shape, normal, load)` in the same way, with the field's value at the point.
template <class Visit>
void integrate_face(const Mesh& mesh, Face face, const LoadField& field, const Visit& visit) {
  const auto nodes = mesh.nodes_of(face / element_sides);
  const Facet& facet = facet_of(mesh, face);
  for (const Facet::Sample& sample : facet.samples) {
    Point at{};
    for (std::size_t k = 0; k < facet.nodes.size(); ++k) {
      at += sample.values[k] * position(field.mesh, nodes[facet.nodes[k]]);
    }
    const Point normal = inward_normal(mesh, face, sample), load = field.value(at);
    for (std::size_t k = 0; k < facet.nodes.size(); ++k) visit(nodes[facet.nodes[k]], sample.values[k], normal, load);
  }
}

}  // namespace

void NodalLoads::add_force(Index node, const Point& force) {
  for (int axis = 0; axis < 3; ++axis) forces_[3 * node + axis] += force[axis];
}

double NodalLoads::add_traction(Face face, const Point& traction) {
  double area = 0;
  integrate_face(mesh_, face, [&](Index node, double shape, const Point& normal) {
    const double share = shape * norm(normal);
    add_force(node, share * traction);
    area += share;
  });
  return area;
}

void NodalLoads::add_pressure(Face face, double pressure, bool is_in_plane) {
  pressures_.emplace_back(face, pressure);
  integrate_face(mesh_, face, [&](Index node, double shape, Point normal) {
    if (is_in_plane) normal[2] = 0;
    add_force(node, shape * pressure * normal);
  });
}

double NodalLoads::add_body_force(Index element, const Point& per_volume) {
  const NodeValues shares = shape_integrals(mesh_, element);
  const auto nodes = mesh_.nodes_of(element);
  double volume = 0;
  for (std::size_t corner = 0; corner < nodes.size(); ++corner) {
    add_force(nodes[corner], shares[corner] * per_volume);
    volume += shares[corner];
  }
  return volume;
}

double NodalLoads::add_traction(Face face, const LoadField& traction) {
  double area = 0;
  integrate_face(mesh_, face, traction, [&](Index node, double shape, const Point& normal, const Point& load) {
    add_force(node, shape * norm(normal) * load);
    area += shape * norm(normal);
  });
  return area;
}

void NodalLoads::add_pressure(Face face, const LoadField& pressure) {
  double area = 0, total = 0;
  integrate_face(mesh_, face, pressure, [&](Index node, double shape, const Point& normal, const Point& load) {
    add_force(node, shape * load[0] * normal);
    area += shape * norm(normal);
    total += shape * norm(normal) * load[0];
  });
  pressures_.emplace_back(face, area > 0 ? total / area : 0);
}

double NodalLoads::add_body_force(Index element, const LoadField& per_volume, bool by_reduced_rule) {
  const ElementNodes shape(mesh_, element), source(per_volume.mesh, element);
  const auto nodes = mesh_.nodes_of(element);
  double volume = 0;
  for (const CellPoint& point : shape.cell().points(by_reduced_rule)) {
    const double share = point.weight * shape.frame_at(point).jacobian;
    const Point load = per_volume.value(source.position_at(point));
    for (std::size_t k = 0; k < nodes.size(); ++k) add_force(nodes[k], share * point.values[k] * load);
    volume += share;
  }
  return volume;
}

void NodalLoads::scale(double factor) {
  for (double& force : forces_) force *= factor;
}

std::string NodalLoads::total() const {
  std::array<double, 3> sum{};
  double magnitude = 0;
  for (std::size_t i = 0; i < forces_.size(); ++i) {
    sum[i % 3] += forces_[i];
    magnitude += std::abs(forces_[i]);
  }
  for (double& component : sum) {
    if (std::abs(component) <= 1e-12 * magnitude) component = 0;
  }
  return vector_text(sum);
}

}  // namespace fempinn::detail
