#include <fempinn/fem/supports/body_motions.hpp>

#include <cmath>
#include <numeric>

#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {

BodyMotions::BodyMotions(const Mesh& mesh, const RigidPieces& pieces) : mesh_(&mesh) {
  const auto body_of = [&](Index element) { return pieces.body_of(pieces.piece_of(element)); };
  std::vector<Index> places(pieces.count(), -1);  // By body: where it is in `bodies_`.
  for (const RigidPieces::Freedom& freedom : pieces.freedoms()) {
    if (freedom.is_hinged) continue;
    places[body_of(freedom.element)] = std::ssize(bodies_);
    bodies_.push_back({freedom.origin, freedom.motions});
  }
  if (bodies_.empty()) return;
  volumes_ = nodal_volumes(mesh);
  std::vector<bool> is_listed(mesh.node_count());
  for (Index element = 0; element < mesh.element_count(); ++element) {
    const Index place = places[body_of(element)];
    for (const std::int32_t node : mesh.nodes_of(element)) {
      if (place >= 0 && !is_listed[node]) bodies_[place].nodes.push_back(node);
      is_listed[node] = true;
    }
  }
  for (FreeBody& body : bodies_) orthonormalise(body);
}

double BodyMotions::movement(const FreeBody& body, const Motion& motion, Index node, int axis) const {
  const Motion row = body.origin.movement(position(*mesh_, node), axis);
  return std::inner_product(row.begin(), row.end(), motion.begin(), 0.0);
}

void BodyMotions::orthonormalise(FreeBody& body) const {
  const auto product = [&](const Motion& a, const Motion& b) {
    double sum = 0;
    for (const Index node : body.nodes) {
      for (int axis = 0; axis < 3; ++axis) {
        sum += volumes_[node] * movement(body, a, node, axis) * movement(body, b, node, axis);
      }
    }
    return sum;
  };
  for (std::size_t k = 0; k < body.motions.size(); ++k) {
    Motion& motion = body.motions[k];
    for (const Motion& earlier : std::span(body.motions).first(k)) {
      const double overlap = product(motion, earlier);
      for (int i = 0; i < 6; ++i) motion[i] -= overlap * earlier[i];
    }
    const double length = std::sqrt(product(motion, motion));
    for (double& value : motion) value /= length;
  }
}

/// With the motions R and the volumes M, a displacement loses R R^T M u, and forces lose its transpose, M R R^T f.
void BodyMotions::project(std::span<double> values, Values kind) const {
  for (const FreeBody& body : bodies_) {
    for (const Motion& motion : body.motions) {
      double amplitude = 0;
      for (const Index node : body.nodes) {
        const double weight = kind == Values::displacement ? volumes_[node] : 1;
        for (int axis = 0; axis < 3; ++axis) {
          amplitude += weight * movement(body, motion, node, axis) * values[3 * node + axis];
        }
      }
      for (const Index node : body.nodes) {
        const double weight = kind == Values::forces ? volumes_[node] : 1;
        for (int axis = 0; axis < 3; ++axis) {
          values[3 * node + axis] -= weight * amplitude * movement(body, motion, node, axis);
        }
      }
    }
  }
}

void BodyMotions::remove_mean(std::span<double> displacement) const { project(displacement, Values::displacement); }

void BodyMotions::relieve(std::span<double> forces) const { project(forces, Values::forces); }

}  // namespace fempinn::detail
