#include <fempinn/fem/large_deformation/solid.hpp>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/fem/elasticity.hpp>
#include <fempinn/fem/element_geometry.hpp>
#include <fempinn/fem/isotropic.hpp>
#include <fempinn/fem/large_deformation/matrix_field.hpp>

namespace fempinn::detail {
namespace {

/// The least-squares fit of a trilinear field to values at the Gauss points, taken at the corners.
std::vector<double> corner_extrapolation(const Quadrature<double>& rule) {
  std::vector<double> weights;
  for (const auto& point : rule) {
    const Octet<double> corners = to_corners(monomials(rule.extrapolation * point.at));
    for (int corner = 0; corner < 8; ++corner) weights.push_back(8 * corners[corner] / rule.count);
  }
  return weights;
}

std::vector<double> lame_constants(const Body& body) {
  const Index elements = body.element_count();
  std::vector<double> constants(2 * elements);
  for (Index element = 0; element < elements; ++element) {
    const Isotropic<double> unit = unit_material(body.poisson(element));
    constants[element] = unit.lambda;
    constants[elements + element] = unit.mu;
  }
  return constants;
}

Invariants<Tensor> invariants_of(const Deformation& state) {
  const Tensor i1 = matrix::trace(state.strain);
  return {i1, 2 * i1 + 0.5 * (square(i1) - matrix::contraction(state.strain, state.strain)), state.log_j};
}

Tensor by_element(const Tensor& young) { return reshape(young, {young.shape()[0], 1, 1, 1, -1}); }

/// What a law that ignores the strain gives is a plain number.
Tensor as_field(const Folded& value, const Tensor& like) {
  if (value.is_number()) return like.tape().constant(value.number(), like.dtype(), like.shape());
  return broadcast_to(value.tensor(), like.shape());
}

}  // namespace

/// The Kirchhoff stress is a I + b B + c B^2, where B is Deformation::strain. Each factor comes with its rate.
struct Solid::Response {
  HyperDual a, b, c;

  Tensor combine(Folded HyperDual::*part, const Tensor& identity, const Tensor& strain) const {
    return as_field(a.*part * identity + b.*part * strain + c.*part * matrix::product(strain, strain), strain);
  }
};

Solid::Solid(const Body& body, Material material) : body_(body), material_(std::move(material)) {
  if (body.rule().kind != ElementKind::full) {
    refuse("{} elements are for linear materials only, and this one is {}: use --element full",
           body.rule().kind == ElementKind::bbar ? "bbar" : "incompatible", material_.name());
  }
  Engine& engine = body.engine();
  const Index elements = body.element_count();
  const Quadrature<double>& rule = gauss_rule(body.rule().gauss_order);
  identity_ = engine.variable("identity", Role::mesh, {1, 3, 3, 1, 1}, DType::float64);
  identity_.write(std::vector<double>{1, 0, 0, 0, 1, 0, 0, 0, 1});
  extrapolation_ = engine.variable("extrapolation", Role::mesh, {rule.count, 8}, DType::float64);
  extrapolation_.write(corner_extrapolation(rule));
  lame_ = engine.variable("Lame's constants", Role::mesh, {2, 1, 1, 1, elements}, DType::float64);
  corners_ = engine.variable("element corners", Role::mesh, {8 * elements}, DType::int32);
  const auto fill = [body, lame = lame_, corners = corners_] {
    lame.write(lame_constants(body));
    corners.write(body.mesh().elements);
  };
  engine.defer(fill, lame_.type().bytes());
}

Tensor Solid::identity(const Tensor& like) const { return cast(like.tape().read(identity_), like.dtype()); }

Deformation Solid::deformation(const Tensor& gradient) const {
  using namespace matrix;
  const Tensor change = maximum(volume_change(gradient), least_volume - 1), j = 1 + change;
  return {gradient + transposed(gradient) + product(gradient, transposed(gradient)),
          cofactor(identity(gradient) + gradient, identity(gradient)) * (1 / j),
          log(j) + (change - (j - 1)) / j};  // The second term is what rounding took from j.
}

HyperDual Solid::energy_density(const Invariants<HyperDual>& invariants, const Tensor& like) const {
  const Tensor lame = cast(like.tape().read(lame_), like.dtype());
  return material_.energy(invariants, HyperDual(slice(lame, 0, 0, 1)), HyperDual(slice(lame, 0, 1, 2)));
}

/// With b = I + B, the Kirchhoff stress is W_j I + 2 W_1 b + 2 W_2 (I1 b - b^2). The terms in I cancel as the strain
/// vanishes, so their sum W_j + 2 W_1 + 4 W_2 is taken as one derivative, in which they cancel exactly.
Solid::Response Solid::response(const Deformation& state, const Invariants<Folded>& rate) const {
  const Invariants<Tensor> at = invariants_of(state);
  const auto slope = [&](double i1, double i2, double log_j) {
    const HyperDual energy = energy_density(
        {HyperDual(at.i1, i1, rate.i1), HyperDual(at.i2, i2, rate.i2), HyperDual(at.log_j, log_j, rate.log_j)}, at.i1);
    return HyperDual(energy.first, energy.mixed);
  };
  const HyperDual i1(at.i1, rate.i1), twice_w2 = slope(0, 2, 0);
  return {slope(2, 4, 1) + i1 * twice_w2, slope(2, 0, 0) + (1 + i1) * twice_w2, -twice_w2};
}

Tensor Solid::integral(const Tensor& field, const Tensor& young) const {
  const Tensor parts = field * by_element(young) * body_.point_volumes(Internal(), field.tape(), field.dtype());
  return reshape(sum(cast(parts, DType::float64), {3, 4}), {-1, 1, 1});
}

Tensor Solid::point_energy(const Deformation& state) const {
  const Invariants<Tensor> at = invariants_of(state);
  const HyperDual density = energy_density({HyperDual(at.i1), HyperDual(at.i2), HyperDual(at.log_j)}, at.i1);
  return as_field(density.value, at.i1);
}

Tensor Solid::energy(const Deformation& state, const Tensor& young) const {
  return integral(point_energy(state), young);
}

Tensor Solid::internal_force(const Deformation& state, const Tensor& young) const {
  const Tensor kirchhoff = response(state).combine(&HyperDual::value, identity(young), state.strain);
  return point_stress_force(body_, matrix::product(kirchhoff, state.inverse_transpose), young);
}

/// P = tau inv(F)^T changes by (tau' - tau L^T) inv(F)^T, where L = F' inv(F), and b by L b + b L^T.
Tensor Solid::stress_rate(const Deformation& state, const Tensor& gradient_rate) const {
  using namespace matrix;
  const Tensor &strain = state.strain, one = identity(strain);
  const Tensor l = product(gradient_rate, transposed(state.inverse_transpose));
  const Tensor lb = l + product(l, strain), strain_rate = lb + transposed(lb), i1_rate = 2 * trace(lb);
  const Response factors =
      response(state, {i1_rate, (2 + trace(strain)) * i1_rate - contraction(strain, strain_rate), trace(l)});
  const Folded rate = factors.combine(&HyperDual::first, one, strain) + factors.b.value * strain_rate +
                      2 * factors.c.value * symmetric_part(product(strain, strain_rate));
  const Tensor kirchhoff = factors.combine(&HyperDual::value, one, strain);
  return product(rate.tensor() - product(kirchhoff, transposed(l)), state.inverse_transpose);
}

Tensor Solid::tangent_product(const Deformation& state, const Tensor& young, const Tensor& v) const {
  return point_stress_force(body_, stress_rate(state, point_gradient(body_, v)), young);
}

Tensor Solid::point_stress(const Deformation& state, const Tensor& young) const {
  using matrix::entry;
  const Tensor kirchhoff = response(state).combine(&HyperDual::value, identity(young), state.strain);
  const Tensor s = by_element(young) * exp(-state.log_j) * kirchhoff;
  return concatenate({entry(s, 0, 0), entry(s, 1, 1), entry(s, 2, 2), entry(s, 0, 1), entry(s, 1, 2), entry(s, 0, 2)},
                     1);
}

Tensor Solid::cauchy_stress(const Deformation& state, const Tensor& young) const {
  return transpose(reshape(to_nodes(point_stress(state, young)), {-1, 6, body_.node_count()}));
}

Tensor Solid::corner_stress(const Deformation& state, const Tensor& young) const {
  const Index elements = body_.element_count();
  const Tensor corners = reshape(extrapolated(point_stress(state, young)), {-1, 6, 8 * elements});
  return reshape(transpose(corners), {-1, elements, 8, 6});
}

Tensor Solid::element_stress(const Deformation& state, const Tensor& young) const {
  const Tensor volumes = exp(state.log_j) * body_.point_volumes(Internal(), young.tape(), young.dtype());
  const Tensor means = sum(volumes * point_stress(state, young), 3) / sum(volumes, 3);
  return transpose(reshape(means, {-1, 6, body_.element_count()}));
}

Tensor Solid::element_energy(const Deformation& state, const Tensor& young) const {
  const Tensor volumes = body_.point_volumes(Internal(), young.tape(), young.dtype());
  return young * reshape(sum(volumes * point_energy(state), 3), {-1, body_.element_count()});
}

Tensor Solid::extrapolated(const Tensor& field) const {
  return matmul(transpose(field), cast(field.tape().read(extrapolation_), field.dtype()));
}

Tensor Solid::to_nodes(const Tensor& field) const {
  Tape& tape = field.tape();
  const Index nodes = body_.node_count();
  const Tensor corners = reshape(extrapolated(field), field.shape().with(3, 1).with(4, 8 * body_.element_count()));
  const Tensor sums = scatter_add(corners, 4, tape.read(corners_), nodes);
  return sums * reshape(body_.corner_shares(Internal(), tape, field.dtype()), {nodes});
}

}  // namespace fempinn::detail
