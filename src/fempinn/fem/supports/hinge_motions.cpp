// Moving the pins by a gives the pieces the motions N a, and `balance` applies both N and its transpose. With T taking
// the rotation out of a motion, conjugate gradients minimise |turns + T N a|^2.
#include <fempinn/fem/supports/hinge_motions.hpp>

#include <algorithm>
#include <numeric>
#include <utility>

#include <fempinn/mesh/element_measures.hpp>

namespace fempinn::detail {
namespace {

/// Every iterate is a valid solution, so these limits only decide how straight the pieces end up.
constexpr int most_straightening_iterations = 200;
constexpr double straightening_tolerance = 1e-8;

double pin_product(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

HingeMotions::HingeMotions(const Mesh& mesh, const RigidPieces& pieces) : mesh_(&mesh), pieces_(&pieces) {
  for (const RigidPieces::Freedom& freedom : pieces.freedoms()) {
    for (Index k = 0; freedom.is_hinged && k < std::ssize(freedom.motions); ++k) pins_.push_back(freedom.first_pin + k);
  }
  if (pins_.empty()) return;
  node_pieces_.assign(mesh.node_count(), -1);
  element_counts_.resize(pieces.count());
  for (Index element = 0; element < mesh.element_count(); ++element) {
    ++element_counts_[pieces.piece_of(element)];
    for (const Index node : mesh.nodes_of(element)) node_pieces_[node] = pieces.piece_of(element);
  }
  motions_.resize(pieces.count());
  spring_forces_.resize(pieces.springs().size());
  for (std::vector<double>* values : {&amounts_, &residual_, &direction_, &image_}) values->resize(pins_.size());
}

/// Sets the motions to each piece's mean rotation.
void HingeMotions::measure_turns(std::span<const double> displacement) {
  std::ranges::fill(motions_, RigidPieces::Motion{});
  for (Index element = 0; element < mesh_->element_count(); ++element) {
    const Index piece = pieces_->piece_of(element);
    const Triad<double> gradient = centre_gradient(*mesh_, element, displacement);
    const double weight = pieces_->origin_of_piece(piece).radius / (2 * element_counts_[piece]);
    for (int axis = 0; axis < 3; ++axis) {
      const int next = (axis + 1) % 3, last = (axis + 2) % 3;
      motions_[piece][3 + axis] += weight * (gradient[last][next] - gradient[next][last]);
    }
  }
}

/// Sets the motions to N amounts. A force at a pin goes into that unit spring alone, and so moves the pin that far.
void HingeMotions::move_pins(std::span<const double> amounts) {
  std::ranges::fill(motions_, RigidPieces::Motion{});
  for (std::size_t k = 0; k < pins_.size(); ++k) {
    const RigidPieces::Spring& pin = pieces_->springs()[pins_[k]];
    Point force{};
    force[pin.axis] = amounts[k];
    pieces_->add_force(motions_[pin.piece], pin.piece, pin.node, force);
  }
  pieces_->balance(motions_, spring_forces_);
}

/// Gives N^T T times the motions, which it uses up.
void HingeMotions::work_on_pins(std::span<double> work) {
  for (RigidPieces::Motion& motion : motions_) std::fill_n(motion.begin(), 3, 0);
  pieces_->balance(motions_, spring_forces_);
  for (std::size_t k = 0; k < pins_.size(); ++k) work[k] = -spring_forces_[pins_[k]];
}

void HingeMotions::straighten(std::span<double> displacement) {
  if (pins_.empty()) return;
  measure_turns(displacement);
  work_on_pins(residual_);
  std::ranges::fill(amounts_, 0);
  std::ranges::copy(residual_, direction_.begin());
  double square = pin_product(residual_, residual_);
  const double goal = straightening_tolerance * straightening_tolerance * square;
  for (int iteration = 0; iteration < most_straightening_iterations && square > goal; ++iteration) {
    move_pins(direction_);
    work_on_pins(image_);
    const double curvature = pin_product(direction_, image_);
    if (!(curvature > 0)) break;
    for (std::size_t k = 0; k < pins_.size(); ++k) {
      amounts_[k] -= square / curvature * direction_[k];
      residual_[k] -= square / curvature * image_[k];
    }
    const double earlier = std::exchange(square, pin_product(residual_, residual_));
    for (std::size_t k = 0; k < pins_.size(); ++k) direction_[k] = residual_[k] + square / earlier * direction_[k];
  }

  move_pins(amounts_);
  for (Index node = 0; node < mesh_->node_count(); ++node) {
    const Index piece = node_pieces_[node];
    for (int axis = 0; piece >= 0 && axis < 3; ++axis) {
      const RigidPieces::Motion row = pieces_->origin_of_piece(piece).movement(position(*mesh_, node), axis);
      displacement[3 * node + axis] += std::inner_product(row.begin(), row.end(), motions_[piece].begin(), 0.0);
    }
  }
}

}  // namespace fempinn::detail
