#include <fempinn/physics/large_deformation/solid.hpp>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/fem/elasticity.hpp>
#include <fempinn/fem/isotropic.hpp>
#include <fempinn/mesh/element_kinds.hpp>
#include <fempinn/physics/large_deformation/matrix_field.hpp>
#include <fempinn/physics/large_deformation/rates.hpp>

namespace fempinn::detail {
namespace {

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

Tensor by_element(const Tensor& young) { return reshape(young, {young.shape()[0], 1, 1, 1, -1}); }

/// What a law that ignores the strain gives is a plain number.
Tensor as_field(const Folded& value, const Shape& shape, const Tensor& like) {
  if (value.is_number()) return like.tape().constant(value.number(), like.dtype(), shape);
  return broadcast_to(value.tensor(), shape);
}

/// J - 1.
Tensor clamped_volume_change(const Tensor& gradient) {
  return maximum(matrix::volume_change(gradient), Solid::least_volume - 1);
}

/// tau inv(F)^T, which changes by (tau' - tau L^T) inv(F)^T.
Dual piola_stress(const Dual& kirchhoff, const Tensor& inverse_transpose, const Tensor& l) {
  using namespace matrix;
  const Tensor& tau = kirchhoff.value.tensor();
  const Folded rate = l ? kirchhoff.rate - product(tau, transposed(l)) : Folded();
  return mapped(Dual(tau, rate), [&](const Tensor& x) { return product(x, inverse_transpose); });
}

/// inv(F)^T with its rate.
Dual moving_inverse(const Tensor& inverse_transpose, const Tensor& l) {
  return Dual(inverse_transpose, l ? Folded(-matrix::product(matrix::transposed(l), inverse_transpose)) : Folded());
}

/// The one matrix of an element whose law is given its mean F.
Tensor of_element(const Tensor& field) { return field ? slice(field, 3, 0, 1) : field; }

Tensor corner_dot(const Tensor& a, const Tensor& b) { return sum(a * b, {1, 3}, Keep::axes); }
Tensor corner_outer(const Tensor& a, const Tensor& b) { return sum(a * matrix::transposed(b), 3, Keep::axes); }

}  // namespace

/// A Deformation with its rates along one displacement, or with none. L is F' inv(F).
struct Solid::Motion {
  Dual strain, log_j, volume_ratio, hourglass, hourglass_force;
  Tensor l, scaled_l, point_l;
  Dual deformation;  ///< The F that the law is given, if it reads that.

  Invariants<Dual> invariants() const {
    const Dual i1 = mapped(strain, matrix::trace);
    const Folded squared = matrix::contraction(strain.value.tensor(), strain.value.tensor());
    const Folded half_rate = l ? Folded(matrix::contraction(strain.value.tensor(), strain.rate.tensor())) : Folded();
    return {i1, 2 * i1 + 0.5 * i1 * i1 - Dual(0.5 * squared, half_rate), log_j};
  }

  /// The energy of the hourglass modes, divided by the element's volume.
  Dual hourglass_energy() const { return 0.5 * mapped(hourglass, hourglass_force, corner_dot); }
};

/// What does work on grad u at the Gauss points, and on u at the corners, for a Young's modulus of one.
struct Solid::Response {
  Dual piola, corner_force;
};

Solid::Solid(const Body& body, const Material& material, const ElementLaws& laws, Index batch)
    : body_(body),
      laws_(body, material.law(), laws, batch),
      mean_volume_(body),
      mean_gradient_(body, [body](Index element) { return has_incompatible_modes(body.kind(element)); }),
      extrapolation_(body) {
  if (mean_gradient_) hourglass_.emplace(body);
  Engine& engine = body.engine();
  const Index elements = body.element_count();
  identity_ = engine.variable("identity", Role::mesh, {1, 3, 3, 1, 1}, DType::float64);
  identity_.write(std::vector<double>{1, 0, 0, 0, 1, 0, 0, 0, 1});
  lame_ = engine.variable("Lame's constants", Role::mesh, {2, 1, 1, 1, elements}, DType::float64);
  engine.defer([body, lame = lame_] { lame.write(lame_constants(body)); }, lame_.type().bytes());
}

Tensor Solid::identity(const Tensor& like) const { return cast(like.tape().read(identity_), like.dtype()); }

Tensor Solid::lame(int which, const Tensor& like) const {
  return slice(cast(like.tape().read(lame_), like.dtype()), 0, which, which + 1);
}

/// Each quantity that vanishes with the strain is computed as such, so that a small strain keeps its digits.
Deformation Solid::deformation(const Tensor& u, const Tensor& gradient) const {
  using namespace matrix;
  const Tensor one = identity(gradient), h = mean_gradient_.averaged(gradient);
  const Tensor point_change = clamped_volume_change(gradient), change = mean_volume_(point_change);
  const Tensor unscaled_change = hourglass_ ? clamped_volume_change(h) : point_change, j = 1 + change;
  Deformation state{.strain = h + transposed(h) + product(h, transposed(h)),
                    .log_j = log(j) + (change - (j - 1)) / j,  // The second term is what rounding took from j.
                    .inverse_transpose = cofactor(one + h, one) * (1 / (1 + unscaled_change))};
  if (!mean_volume_) return state;

  // F F^T is scaled by q, where q^3 = (1 + growth)^2.
  const Tensor growth = (change - unscaled_change) / (1 + unscaled_change), q = pow(1 + growth, 2.0 / 3);
  state.strain = q * state.strain + growth * (2 + growth) / (1 + q + square(q)) * one;
  state.volume_ratio = (1 + point_change) / j;
  if (!hourglass_) return state;

  state.point_inverse_transpose = cofactor(one + gradient, one) * (1 / (1 + point_change));
  state.hourglass = mean_gradient_.masked(
      product(transposed(of_element(state.inverse_transpose)), hourglass_->remainder(u, of_element(h))));
  state.hourglass_force = hourglass_->force_density(state.hourglass);
  return state;
}

/// Without `v`, the hourglass modes stand still.
Solid::Motion Solid::motion(const Deformation& state, const Tensor& gradient_rate, const Tensor& v) const {
  using namespace matrix;
  Motion motion{Dual(state.strain), Dual(state.log_j), Dual(state.volume_ratio), Dual(state.hourglass),
                Dual(state.hourglass_force)};
  if (laws_.reads_deformation()) {
    // The cofactor of inv(F)^T is F over its J.
    const Tensor cofactors = cofactor(state.inverse_transpose, identity(state.strain));
    const Tensor log_inverse_j = log(contraction(cofactors, state.inverse_transpose) / 3);
    motion.deformation.value = cofactors * exp((state.log_j - 2 * log_inverse_j) / 3);
  }
  if (!gradient_rate) return motion;

  const Tensor rate = mean_gradient_.averaged(gradient_rate);
  motion.l = motion.scaled_l = product(rate, transposed(state.inverse_transpose));
  motion.point_l = hourglass_ ? product(gradient_rate, transposed(state.point_inverse_transpose)) : motion.l;
  Tensor dilatation = trace(motion.point_l);
  if (mean_volume_) {
    // The law's J cancels where it is the same all over the element.
    const Folded j = mean_volume_.is_partial() ? Folded(exp(state.log_j)) : Folded(1);
    dilatation = (Folded(mean_volume_((j * Folded(state.volume_ratio * dilatation)).tensor())) / j).tensor();
    motion.volume_ratio.rate = state.volume_ratio * (trace(motion.point_l) - dilatation);
    motion.scaled_l = motion.l + (dilatation - trace(motion.l)) / 3 * identity(rate);
  }
  const Tensor lb = motion.scaled_l + product(motion.scaled_l, state.strain);
  motion.strain.rate = lb + transposed(lb);
  motion.log_j.rate = dilatation;
  if (laws_.reads_deformation()) motion.deformation.rate = product(motion.scaled_l, motion.deformation.value.tensor());
  if (!hourglass_ || !v) return motion;

  const Tensor moved = hourglass_->remainder(v, of_element(rate)) - product(of_element(rate), state.hourglass);
  const Tensor modes = mean_gradient_.masked(product(transposed(of_element(state.inverse_transpose)), moved));
  motion.hourglass.rate = modes;
  motion.hourglass_force.rate = hourglass_->force_density(modes);
  return motion;
}

EnergyLaws::Outputs Solid::law(const Motion& motion) const {
  const auto [i1, i2, log_j] = motion.invariants();
  std::vector inputs{i1, i2, log_j};
  for (int k = 0; k < 9 && laws_.reads_deformation(); ++k) {
    inputs.push_back(mapped(motion.deformation, [k](const Tensor& f) { return matrix::entry(f, k / 3, k % 3); }));
  }
  const Tensor& like = motion.strain.value.tensor();
  return laws_(inputs, lame(0, like), lame(1, like));
}

/// The mean of the law's energy density over each element.
Dual Solid::law_energy(const Motion& motion) const {
  return mapped(law(motion)[law_output::energy], [&](const Tensor& density) { return element_mean(body_, density); });
}

/// With b = I + B, the Kirchhoff stress is W_j I + 2 W_1 b + 2 W_2 (I1 b - b^2), and P F^T for the slope P along F.
Dual Solid::kirchhoff_stress(const Motion& motion) const {
  const Tensor& strain = motion.strain.value.tensor();
  const EnergyLaws::Outputs slopes = law(motion);
  const Dual i1 = mapped(motion.strain, matrix::trace), &twice_w2 = slopes[law_output::slope_of_i2];
  Dual stress = (slopes[law_output::slope_of_volume] + i1 * twice_w2) * Dual(identity(strain)) +
                (slopes[law_output::slope_of_i1] + (1 + i1) * twice_w2) * motion.strain -
                twice_w2 * mapped(motion.strain, motion.strain, matrix::product);
  if (laws_.reads_deformation()) {
    const auto piola = [&](Folded Dual::*part, const Shape& shape) {
      std::vector<Tensor> entries(9);
      for (int k = 0; k < 9; ++k)
        entries[k] = as_field(slopes[law_output::piola + k].*part, shape.with(1, 1).with(2, 1), strain);
      return reshape(concatenate(entries, 1), shape);
    };
    const Dual slope(piola(&Dual::value, strain.shape()),
                     motion.l ? Folded(piola(&Dual::rate, motion.scaled_l.shape())) : Folded());
    stress = stress + mapped(slope, mapped(motion.deformation, matrix::transposed), matrix::product);
  }
  return Dual(as_field(stress.value, strain.shape(), strain), stress.rate);
}

/// The law's energy W and the hourglass energy e add up to W + e + 2 W e / (3 mu), so each stiffens the other by this
/// factor. It is the one that makes an incompressible neo-Hookean bar as stiff in bending as it should be at any
/// stretch.
Dual Solid::stiffening(const Dual& energy, const Tensor& like) const {
  return 1 + Dual(2 / (3 * lame(1, like))) * energy;
}

/// The law sees no single Gauss point of an element with hourglass modes, so mu/4 (ln volume_ratio)^4 keeps those from
/// inverting. Being of the fourth order, it leaves moderate strains alone.
Tensor Solid::element_energy(const Deformation& state, const Tensor& young) const {
  const Motion still = motion(state);
  Dual density = law_energy(still);
  if (hourglass_) {
    const Tensor barrier = lame(1, young) / 4 * element_mean(body_, square(square(log(state.volume_ratio))));
    density = density + stiffening(density, young) * still.hourglass_energy() + Dual(mean_gradient_.masked(barrier));
  }
  const Shape shape{state.strain.shape()[0], 1, 1, 1, body_.element_count()};
  return reshape(as_field(density.value, shape, young), {shape[0], -1}) * young *
         body_.volumes(young.tape(), young.dtype());
}

Tensor Solid::energy(const Deformation& state, const Tensor& young) const {
  return reshape(sum(cast(element_energy(state, young), DType::float64), 1), {-1, 1, 1});
}

/// The law's mean stress does work on the law's ln J. This one does the same work on each point's own J over the law's.
Dual Solid::volume_conjugate(const Dual& mean_stress, const Motion& motion) const {
  const Dual j = mean_volume_.is_partial() ? exp(motion.log_j) : Dual(1);
  return j * mapped(mean_stress / j, mean_volume_);
}

Solid::Response Solid::response(const Deformation& state, const Motion& motion) const {
  Dual kirchhoff = kirchhoff_stress(motion);
  if (!mean_volume_) return {piola_stress(kirchhoff, state.inverse_transpose, motion.l)};

  // The deviator does work on the F before it is scaled, and the mean stress on the element's volume.
  const Tensor& like = state.strain;
  if (hourglass_) kirchhoff = stiffening(motion.hourglass_energy(), like) * kirchhoff;
  const Dual one(identity(like)), mean_stress = mapped(kirchhoff, matrix::trace) * (1.0 / 3);
  Dual volume_stress = volume_conjugate(mean_stress, motion) * motion.volume_ratio;
  if (!hourglass_) {
    return {piola_stress(kirchhoff + (volume_stress - mean_stress) * one, state.inverse_transpose, motion.l)};
  }

  const Dual swelling = log(motion.volume_ratio);
  const Dual barrier = Dual(mean_gradient_.masked(lame(1, like))) * swelling * swelling * swelling;
  volume_stress = volume_stress + barrier - mapped(barrier, mean_volume_) * motion.volume_ratio;
  const Dual push =
      stiffening(law_energy(motion), like) * moving_inverse(of_element(state.inverse_transpose), of_element(motion.l));
  const Dual corner_force = mapped(push, motion.hourglass_force, matrix::product);
  return {piola_stress(kirchhoff - mean_stress * one, state.inverse_transpose, motion.l) -
              mapped(corner_force, motion.hourglass, corner_outer) +
              volume_stress * moving_inverse(state.point_inverse_transpose, motion.point_l),
          corner_force};
}

Tensor Solid::nodal_force(const Response& response, Folded Dual::*part, const Tensor& young) const {
  const Tensor force = point_stress_force(body_, (response.piola.*part).tensor(), young);
  return hourglass_ ? force + hourglass_->assemble((response.corner_force.*part).tensor(), young) : force;
}

Tensor Solid::internal_force(const Deformation& state, const Tensor& young) const {
  return nodal_force(response(state, motion(state)), &Dual::value, young);
}

Tensor Solid::tangent_product(const Deformation& state, const Tensor& young, const Tensor& v) const {
  return nodal_force(response(state, motion(state, point_gradient(body_, v), v)), &Dual::rate, young);
}

Tensor Solid::curvature(const Deformation& state, const Tensor& young, const Tensor& gradient_rate,
                        const Tensor& unrotated, const Tensor& slopes) const {
  const Tensor stress_rate = response(state, motion(state, gradient_rate)).piola.rate.tensor();
  const Tensor at_gauss_points = integral(matrix::contraction(gradient_rate, stress_rate), young);
  if (!hourglass_) return at_gauss_points;
  const Tensor modes = mean_gradient_.masked(hourglass_->remainder(unrotated, element_mean(body_, slopes)));
  return at_gauss_points + integral(corner_dot(modes, hourglass_->force_density(modes)), young);
}

Tensor Solid::squared_strain_norm(const Deformation& state, const Tensor& young, const Tensor& v) const {
  using namespace matrix;
  const Motion added = motion(state, point_gradient(body_, v), v);
  const Tensor strain = symmetric_part(added.scaled_l);
  Tensor density = lame(0, v) * square(trace(strain)) + 2 * lame(1, v) * contraction(strain, strain);
  if (hourglass_) density = density + corner_dot(added.hourglass.rate.tensor(), added.hourglass_force.rate.tensor());
  return integral(density, young);
}

Tensor Solid::integral(const Tensor& field, const Tensor& young) const {
  const Tensor parts = field * by_element(young) * body_.point_volumes(Internal(), field.tape(), field.dtype());
  return reshape(sum(cast(parts, DType::float64), {3, 4}), {-1, 1, 1});
}

/// The hourglass stress s does work on inv(F) F', so its Kirchhoff stress is the symmetric part of inv(F)^T s F^T.
Tensor Solid::point_stress(const Deformation& state, const Tensor& young) const {
  using namespace matrix;
  const Motion still = motion(state);
  Dual kirchhoff = kirchhoff_stress(still);
  if (mean_volume_.is_partial()) {
    const Dual mean_stress = mapped(kirchhoff, matrix::trace) * (1.0 / 3);
    kirchhoff = kirchhoff + (volume_conjugate(mean_stress, still) - mean_stress) * Dual(identity(young));
  }
  if (hourglass_) {
    const Tensor a = of_element(state.inverse_transpose), cofactors = cofactor(a, identity(a));
    const Tensor f = cofactors * (3 / contraction(cofactors, a));
    const Tensor variation = symmetric_part(product(a, product(hourglass_->stress(state.hourglass), transposed(f))));
    kirchhoff = stiffening(still.hourglass_energy(), young) * kirchhoff +
                stiffening(law_energy(still), young) * Dual(variation);
  }
  return to_voigt(by_element(young) * exp(-state.log_j) * kirchhoff.value.tensor());
}

Tensor Solid::cauchy_stress(const Deformation& state, const Tensor& young) const {
  return transpose(reshape(to_nodes(point_stress(state, young)), {-1, 6, body_.node_count()}));
}

Tensor Solid::corner_stress(const Deformation& state, const Tensor& young) const {
  const Index elements = body_.element_count(), width = body_.mesh().width;
  const Tensor corners = reshape(extrapolation_.to_corners(point_stress(state, young)), {-1, 6, width * elements});
  return reshape(transpose(corners), {-1, elements, width, 6});
}

Tensor Solid::element_stress(const Deformation& state, const Tensor& young) const {
  const Tensor volumes = exp(state.log_j) * body_.point_volumes(Internal(), young.tape(), young.dtype());
  const Tensor means = sum(volumes * point_stress(state, young), 3) / sum(volumes, 3);
  return transpose(reshape(means, {-1, 6, body_.element_count()}));
}

}  // namespace fempinn::detail
