#include <fempinn/fem/supports/supports.hpp>

#include <cmath>

#include <fempinn/core/fail.hpp>
#include <fempinn/mesh/topology.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {
namespace {

std::string direction_text(const double* vector) {
  const double norm = std::hypot(vector[0], vector[1], vector[2]);
  Point unit{};
  for (int axis = 0; axis < 3; ++axis) {
    if (std::abs(vector[axis]) > (1 - 1e-8) * norm) return {"xyz"[axis]};
    unit[axis] = std::round(1000 * vector[axis] / norm) / 1000 + 0.0;
  }
  return fmt::format("({:g}, {:g}, {:g})", unit[0], unit[1], unit[2]);
}

std::string motions_text(const RigidPieces::Origin& origin, const std::vector<RigidPieces::Motion>& motions) {
  std::string translations;
  std::string rotations;
  for (const RigidPieces::Motion& m : motions) {
    const bool turns = m[3] != 0 || m[4] != 0 || m[5] != 0;
    std::string& list = turns ? rotations : translations;
    list += list.empty() ? (turns ? "rotate about " : "translate along ") : ", ";
    list += direction_text(turns ? &m[3] : &m[0]);
    if (!turns || motions.size() > 1) continue;
    Point point{};
    for (int axis = 0; axis < 3; ++axis) {
      const double offset = m[3 + (axis + 1) % 3] * m[(axis + 2) % 3] - m[3 + (axis + 2) % 3] * m[(axis + 1) % 3];
      point[axis] = origin.centre[axis] + origin.radius * offset / (m[3] * m[3] + m[4] * m[4] + m[5] * m[5]);
      if (std::abs(point[axis]) < 1e-6 * origin.radius) point[axis] = 0;
    }
    list += fmt::format(" through the point ({:g}, {:g}, {:g})", point[0], point[1], point[2]);
  }
  return translations + (translations.empty() || rotations.empty() ? "" : " and ") + rotations;
}

RigidPieces pieces_of(const Mesh& mesh, std::span<const std::uint8_t> fixed) {
  const Incidence at = incidence(mesh);
  return {mesh, fixed, at, face_neighbours(mesh, at)};
}

[[noreturn]] void refuse_freedom(const Mesh& mesh, const RigidPieces::Freedom& freedom, const std::string& name,
                                 const char* consequence = "") {
  refuse("{}: the supports leave the body that holds element {} free to {}{}{}", name,
         mesh.element_name(freedom.element), motions_text(freedom.origin, freedom.motions), consequence,
         freedom.is_hinged   ? "; it meets the rest of the mesh only at nodes or edges"
         : freedom.is_adrift ? "; it has no support, and shares no node with the rest of the mesh"
                             : "");
}

}  // namespace

FreeMotions::FreeMotions(const Mesh& mesh, std::span<const std::uint8_t> fixed)
    : mesh_(&mesh), pieces_(pieces_of(mesh, fixed)) {
  for (const RigidPieces::Freedom& freedom : pieces_.freedoms()) {
    for (const RigidPieces::Spring& pin : pieces_.springs().subspan(freedom.first_pin, freedom.motions.size())) {
      pins_.push_back(3 * Index{pin.node} + pin.axis);
    }
  }
  if (pins_.empty()) return;
  node_pieces_.assign(mesh.node_count(), -1);
  for (Index element = 0; element < mesh.element_count(); ++element) {
    for (const Index node : mesh.nodes_of(element)) node_pieces_[node] = pieces_.piece_of(element);
  }
  loads_.resize(pieces_.count());
  piece_sizes_.resize(pieces_.count());
  body_sizes_.resize(pieces_.count());
  spring_forces_.resize(pieces_.springs().size());
}

void FreeMotions::require_balanced(std::span<const double> forces, const std::string& name) const {
  if (pins_.empty()) return;
  std::fill(loads_.begin(), loads_.end(), RigidPieces::Motion{});
  std::fill(piece_sizes_.begin(), piece_sizes_.end(), 0);
  std::fill(body_sizes_.begin(), body_sizes_.end(), 0);
  for (Index node = 0; node < mesh_->node_count(); ++node) {
    const Index piece = node_pieces_[node];
    if (piece < 0) continue;
    const Point force{forces[3 * node], forces[3 * node + 1], forces[3 * node + 2]};
    pieces_.add_force(loads_[piece], piece, node, force);
    piece_sizes_[piece] += norm(force);
    body_sizes_[pieces_.body_of(piece)] += norm(force);
  }
  pieces_.balance(loads_, spring_forces_);
  for (std::size_t k = 0; k < spring_forces_.size(); ++k) {
    const RigidPieces::Spring& spring = pieces_.springs()[k];
    if (spring.other == RigidPieces::Spring::ground) continue;
    for (const Index piece : {spring.piece, spring.other}) piece_sizes_[piece] += std::abs(spring_forces_[k]);
  }

  for (const RigidPieces::Freedom& freedom : pieces_.freedoms()) {
    // A hinged piece may be a small part of its body, so it goes by the forces on itself.
    const Index piece = pieces_.piece_of(freedom.element);
    const double of_body = body_sizes_[pieces_.body_of(piece)];
    const double size = freedom.is_hinged ? piece_sizes_[piece] + balance_tolerance * of_body : of_body;
    for (const double force : std::span(spring_forces_).subspan(freedom.first_pin, freedom.motions.size())) {
      if (std::abs(force) <= balance_tolerance * size) continue;
      refuse_freedom(*mesh_, freedom, name, ", and its loads are not in balance");
    }
  }
}

void check_supports(const Mesh& mesh, std::span<const std::uint8_t> fixed, const std::string& name) {
  const RigidPieces pieces = pieces_of(mesh, fixed);
  if (!pieces.freedoms().empty()) refuse_freedom(mesh, pieces.freedoms().front(), name);
}

}  // namespace fempinn::detail
