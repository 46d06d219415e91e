// An isotropic hyperelastic material is its strain energy. Stress, tangent and adjoint follow from it, on every back
// end, so one from outside the library needs no kernel. fem/materials has the library's own.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <fempinn/physics/dual.hpp>

namespace fempinn {

/// Of C = F^T F. Each is zero in the undeformed state, so that a small strain keeps its digits.
template <class Real>
struct Invariants {
  Real i1;     ///< I1 - 3, where I1 = tr C.
  Real i2;     ///< I2 - 3, where I2 = (I1^2 - tr C^2) / 2.
  Real log_j;  ///< ln J, where J = det F.
};

class Material {
 public:
  /// A law has a `name`, and the energy of a unit of undeformed volume:
  ///
  ///     template <class Real> Real energy(const Invariants<Real>&, const Real& lambda, const Real& mu) const;
  ///
  /// Lambda and mu are Lame's constants for a Young's modulus of one, and the result is scaled by the element's
  /// modulus. Real has + - * /, exp, log, sqrt and pow. The energy and the stress must be zero at no strain.
  template <class Law, class = decltype(Law::name)>
  Material(const Law& law)
      : name_(law.name), energy_([law](const auto& invariants, const Number& lambda, const Number& mu) {
          return law.energy(invariants, lambda, mu);
        }) {}

  /// The library's material of this name, however it is capitalised or hyphenated, and none for "linear". The refusal
  /// of any other name starts with `place`.
  static std::optional<Material> named(std::string_view name, std::string_view place = "the material");

  const std::string& name() const { return name_; }

  using Number = detail::HyperDual;
  Number energy(const Invariants<Number>& invariants, const Number& lambda, const Number& mu) const {
    return energy_(invariants, lambda, mu);
  }

 private:
  std::string name_;
  std::function<Number(const Invariants<Number>&, const Number&, const Number&)> energy_;
};

}  // namespace fempinn
