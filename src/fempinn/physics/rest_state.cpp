#include <fempinn/physics/rest_state.hpp>

#include <cmath>
#include <utility>

#include <fempinn/fem/element_law.hpp>
#include <fempinn/fem/element_strains.hpp>

namespace fempinn::detail {
namespace {

/// A stress at rest under this share of the modulus is the rounding of typed constants, as is an anisotropy.
constexpr double stress_at_rest_share = 1e-9, isotropy_share = 1e-13;

bool is_stable(const UnitTensor& tangent, bool is_scalar) {
  constexpr int stride = 8;
  const int size = is_scalar ? 3 : 6;
  std::array<double, 6 * stride> lower{};
  for (int i = 0; i < size; ++i) {
    for (int j = 0; j <= i; ++j) {
      lower[i * stride + j] =
          tangent[is_scalar ? tensor_place(gradient_slots[i], gradient_slots[j]) : tensor_place(i, j)];
    }
  }
  condense(lower.data(), stride, 0, size);
  for (int i = 0; i < size; ++i) {
    if (!(lower[i * (stride + 1)] > 0)) return false;
  }
  return true;
}

/// Voigt's average over all directions.
RestState nearest_isotropic(const UnitTensor& tangent, bool is_scalar) {
  double normal = 0, lateral = 0, shear = 0, conductivity = 0;
  for (int i = 0; i < 3; ++i) {
    normal += tangent[tensor_place(i, i)];
    lateral += tangent[tensor_place(i, (i + 1) % 3)];
    shear += tangent[tensor_place(3 + i, 3 + i)];
    conductivity += tangent[tensor_place(gradient_slots[i], gradient_slots[i])] / 3;
  }
  if (is_scalar) return {conductivity};
  const double bulk = (normal + 2 * lateral) / 9, mu = (normal - lateral + 3 * shear) / 15;
  return {9 * bulk * mu / (3 * bulk + mu), (3 * bulk - 2 * mu) / (6 * bulk + 2 * mu)};
}

}  // namespace

const RestState& RestStates::of(const Law& law, std::span<const double> fields, double temperature) {
  const LawFormulas& own = formulas_of(law);
  if (std::ssize(inputs_) < own.input_count()) inputs_.resize(own.input_count());
  bool is_known = std::exchange(latest_, &own) == &own;
  const auto set = [&](int input, double value) {
    is_known = is_known && inputs_[input][0] == value;
    inputs_[input].fill(value);
  };
  for (const int input : {law_input::temperature, law_input::initial_temperature}) set(input, temperature);
  for (int input = law_input::fields; input < own.state_start(); ++input) set(input, fields[input - law_input::fields]);
  if (is_known) return state_;

  own.at_rest.evaluate(inputs_, values_);
  UnitTensor tangent;
  double stiffest = 0, stress = 0, total = 0;
  for (int k = 0; k < tensor_entries + 6; ++k) {
    const double value = values_[own.at_rest.outputs()[k]][0];
    double& largest = k < tensor_entries ? stiffest : stress;
    largest = std::max(largest, std::abs(value));
    total += value;
    if (k < tensor_entries) tangent[k] = value;
  }
  const bool is_scalar = law.kinematics() == Kinematics::scalar;
  if (!std::isfinite(total)) return state_ = {.fault = "gives NaN or infinity at rest"};
  if (stress > stress_at_rest_share * stiffest && (is_scalar || !own.uses_temperature())) {
    return state_ = {.fault = is_scalar ? "has a flux that does not vanish with the gradient"
                                        : "has a stress that does not vanish at rest"};
  }
  if (stiffest == 0) return state_ = {};
  if (!is_stable(tangent, is_scalar)) {
    return state_ = {.fault = is_scalar ? "has a conductivity that is not positive in every direction"
                                        : "is not stable at rest: some strain takes no energy, or gives some"};
  }
  if (own.is_linear && !is_symmetric(own)) return state_ = {.fault = "is linear, but not symmetric"};

  state_ = nearest_isotropic(tangent, is_scalar);
  const UnitTensor isotropic = isotropic_tensor(is_scalar ? Unknown::scalar : Unknown::displacement, state_.poisson);
  const auto agree = [&](double a, double b) { return std::abs(a - state_.modulus * b) <= isotropy_share * stiffest; };
  if (law.kinematics() == Kinematics::finite_strain || std::ranges::equal(tangent, isotropic, agree)) return state_;
  std::ranges::transform(tangent, state_.anisotropy.begin(), [&](double value) { return value / state_.modulus; });
  return state_;
}

/// The first six points each take a unit strain, and the last has none.
bool RestStates::is_symmetric(const LawFormulas& law) {
  for (int k = 0; k < 6; ++k) {
    inputs_[k].fill(0);
    inputs_[k][k] = 1;
  }
  law.response.evaluate(inputs_, values_);
  const auto entry = [&](int i, int j) {
    return values_[law.response.outputs()[i]][j] - values_[law.response.outputs()[i]][7];
  };
  for (int k = 0; k < 36; ++k) {
    const int i = k / 6, j = k % 6;
    if (std::abs(entry(i, j) - entry(j, i)) > 1e-9 * (std::abs(entry(i, i)) + std::abs(entry(j, j)))) return false;
  }
  return true;
}

}  // namespace fempinn::detail
