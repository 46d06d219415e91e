#include <fempinn/parametric/sampled/part.hpp>

#include <algorithm>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/fem/elasticity.hpp>
#include <fempinn/physics/large_deformation/matrix_field.hpp>

namespace fempinn::detail {
namespace {

Mesh over_length(Mesh mesh, double length) {
  for (double& coordinate : mesh.nodes) coordinate /= length;
  return mesh;
}

void divide(std::span<const double> values, double unit, std::span<double> quotients) {
  std::ranges::transform(values, quotients.begin(), [unit](double value) { return value / unit; });
}

}  // namespace

Part::Part(Engine& engine, const Domain& domain, std::vector<std::int32_t> elements, Index batch, DType dtype,
           const DenseVector& weights)
    : domain_(domain),
      has_one_body_(domain.problem.has_one_body()),
      submesh_(domain, std::move(elements)),
      mesh_(over_length(submesh_.shaped(), domain.units.length)),
      body_(Body::with_law(engine, mesh_, scaled_law(), domain.rule)),
      follower_(body_, submesh_.pressed_faces()),
      young_(engine.variable("moduli", Role::data, {batch, mesh_.element_count()}, dtype)),
      weights_(engine.variable("weights of the elements", Role::mesh, young_.shape(), dtype)),
      young_values_(mesh_.element_count()),
      pressure_values_(submesh_.pressed_faces().size()) {
  if (domain.is_large()) solid_.emplace(body_, *domain.problem.base.material, submesh_.laws(), batch);
  DenseMatrix repeated = DenseMatrix::Ones(mesh_.element_count(), batch);
  if (weights.size() > 0) repeated.colwise() = weights;
  weights_.write(span_of(repeated));
  if (!follower_) return;
  pressure_ = engine.variable("pressures", Role::data, {batch, follower_.face_count()}, dtype);
  pressed_elements_ = engine.variable("pressed elements", Role::mesh, {follower_.face_count()}, DType::int32);
  std::vector<std::int32_t> owners = submesh_.pressed_faces();
  for (std::int32_t& owner : owners) owner /= element_sides;
  pressed_elements_.write(owners);
}

BodyLaw Part::scaled_law() {
  BodyLaw law = submesh_.law();
  film_.resize(law.film.size());
  divide(law.film, domain_.units.modulus / domain_.units.length, film_);
  law.film = film_;
  return law;
}

bool Part::load(Index slot, PointScope& scope) {
  if (!submesh_.move_to(scope)) return false;
  divide(submesh_.young(), domain_.units.modulus, young_values_);
  young_.write(young_values_, slot * std::ssize(young_values_));
  if (follower_) {
    divide(submesh_.pressures(), domain_.units.stress(), pressure_values_);
    pressure_.write(pressure_values_, slot * std::ssize(pressure_values_));
  }
  if (solid_ && !has_one_body_) solid_->laws().set_fields(slot, submesh_.laws());
  if (solid_ || has_one_body_) return true;
  divide(submesh_.shaped().nodes, domain_.units.length, mesh_.nodes);
  body_.follow_mesh(Internal(), scaled_law());
  return true;
}

void Part::set_modes(const DenseMatrix& modes) {
  const Index dofs = std::ssize(mesh_.nodes);
  modes_ = body_.engine().variable("modes", Role::weights, {dofs, modes.cols()}, young_.dtype());
  body_.engine().defer([this, &modes, dofs] {
    DenseVector row;
    for (Index dof = 0; dof < dofs; ++dof) {
      row = modes.row(3 * Index{submesh_.nodes()[dof / 3]} + dof % 3);
      modes_.write(span_of(row), dof * row.size());
    }
  });
}

/// In this product and the next, the modes are read once, in the order of their memory.
Tensor Part::expand(const Tensor& coordinates) const {
  const Tensor modes = coordinates.tape().read(modes_);
  const Tensor columns = coordinates.shape()[0] == 1 ? sum(modes * coordinates, 1, Keep::axes)
                                                     : matmul(modes, coordinates, Transposed::right);
  return reshape(transpose(columns), {-1, mesh_.node_count(), 3});
}

Tensor Part::project(const Tensor& forces) const {
  return matmul(reshape(forces, {forces.shape()[0], -1}), forces.tape().read(modes_));
}

Tensor Part::modes(const Tensor& numbers) const {
  return reshape(transpose(gather(numbers.tape().read(modes_), 1, numbers)), {-1, mesh_.node_count(), 3});
}

Tensor Part::weighted_young(Tape& tape) const { return tape.read(young_) * tape.read(weights_); }

Tensor Part::weighted_pressure(Tape& tape) const {
  return tape.read(pressure_) * gather(tape.read(weights_), 1, tape.read(pressed_elements_));
}

Deformation Part::deformation(const Tensor& u) const { return solid_->deformation(u, point_gradient(body_, u)); }

Part::Forces Part::forces(const Tensor& u) const {
  Tape& tape = u.tape();
  if (!solid_) return {linear_product(u)};
  const Tensor gradient = point_gradient(body_, u);
  const Tensor internal = solid_->internal_force(solid_->deformation(u, gradient), weighted_young(tape));
  return {follower_ ? internal - follower_.forces(weighted_pressure(tape), u) : internal,
          unsqueeze(sum(u * internal, {1, 2}), 1),
          unsqueeze(1 + min(matrix::volume_change(gradient), {1, 2, 3, 4}), 1)};
}

Tensor Part::linear_product(const Tensor& v) const { return stiffness_product(body_, v, weighted_young(v.tape())); }

Tensor Part::tangent_product(const Tensor& u, const Tensor& v) const {
  if (!solid_) return linear_product(v);
  const Tensor product = solid_->tangent_product(deformation(u), weighted_young(u.tape()), v);
  if (!follower_) return product;
  return product -
         follower_.rate(FollowerPressure::Part::symmetric, weighted_pressure(u.tape()), broadcast_to(u, v.shape()), v);
}

Tensor Part::corner_stress(const Tensor& u) const {
  const Tensor young = u.tape().read(young_);
  return solid_ ? solid_->corner_stress(deformation(u), young) : fempinn::corner_stress(body_, u, young);
}

Tensor Part::squared_norm(const Tensor& u) const {
  return solid_ ? 2 * solid_->energy(deformation(u), weighted_young(u.tape())) : squared_norm(u, u);
}

Tensor Part::squared_norm(const Tensor& u, const Tensor& change) const {
  if (solid_) return solid_->squared_strain_norm(deformation(u), weighted_young(u.tape()), change);
  return sum(change * linear_product(change), {1, 2}, Keep::axes);
}

}  // namespace fempinn::detail
