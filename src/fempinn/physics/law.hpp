// A law is one function of a Gauss point. Its tangent follows from it. docs/reference/laws.md is its manual.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include <fempinn/core/internal.hpp>
#include <fempinn/physics/symbol.hpp>

namespace fempinn {

/// The invariants of C = F^T F. Each is zero in the undeformed state, so that a small strain keeps its digits.
template <class Real>
struct Invariants {
  Real i1;     ///< I1 - 3, where I1 = tr C.
  Real i2;     ///< I2 - 3, where I2 = (I1^2 - tr C^2) / 2.
  Real log_j;  ///< ln J, where J = det F.
};

/// What a law is given of its unknown.
enum class Kinematics {
  scalar,         ///< A scalar such as the temperature, and its gradient.
  small_strain,   ///< The strain of a displacement.
  finite_strain,  ///< The deformation gradient of a displacement, and its invariants.
};

/// All that a law may read. It uses the members that belong to its kinematics.
struct LawPoint {
  std::array<Symbol, 3> gradient;
  /// The scalar unknown; or at small strain, the case's temperature.
  Symbol temperature;
  std::array<Symbol, 6> strain;  ///< xx, yy, zz, xy, yz, xz, with engineering shears.
  Symbol initial_temperature;
  Invariants<Symbol> invariants;
  std::array<std::array<Symbol, 3>, 3> deformation;  ///< F, by rows.
  std::vector<Symbol> fields;                        ///< The element's values, in the order of their names.
  /// The state at the end of the last increment, at first zero. The law updates it to the end of this increment.
  std::vector<Symbol> state;
};

namespace detail {
struct LawFormulas;
}

class Law {
 public:
  struct Declaration {
    std::string name;
    Kinematics kinematics;
    std::vector<std::string> fields, state;
  };
  /// Gives one energy, three fluxes or six stresses.
  using Response = std::function<std::vector<Symbol>(LawPoint& at)>;

  Law(Declaration declaration, const Response& response);

  /// From a struct with a `name`, its `kinematics`, arrays of the names of any `fields` and `state`, and one of
  ///
  ///     Symbol energy(const LawPoint&) const;                  // Of a unit of undeformed volume.
  ///     std::array<Symbol, 3> flux(LawPoint&) const;           // Down the gradient, as -k grad T is.
  ///     std::array<Symbol, 6> stress(LawPoint&) const;
  template <class Own, class = decltype(Own::kinematics)>
  Law(const Own& own) : Law(declaration_of<Own>(), [&own](LawPoint& at) { return response_of(own, at); }) {}

  const Declaration& declaration() const;
  const std::string& name() const { return declaration().name; }
  Kinematics kinematics() const { return declaration().kinematics; }

  /// For a law that is made of another: the energy at finite strain, and otherwise the fluxes or the stresses.
  std::vector<Symbol> operator()(LawPoint& at) const;

  Law(detail::Internal, std::shared_ptr<const detail::LawFormulas> formulas) : formulas_(std::move(formulas)) {}
  const detail::LawFormulas& formulas(detail::Internal) const { return *formulas_; }

 private:
  template <class Own>
  static Declaration declaration_of() {
    Declaration declaration{Own::name, Own::kinematics, {}, {}};
    if constexpr (requires { Own::fields; }) declaration.fields.assign(Own::fields.begin(), Own::fields.end());
    if constexpr (requires { Own::state; }) declaration.state.assign(Own::state.begin(), Own::state.end());
    return declaration;
  }

  template <class Own>
  static std::vector<Symbol> response_of(const Own& own, LawPoint& at) {
    const auto listed = [](const auto& values) { return std::vector<Symbol>(values.begin(), values.end()); };
    if constexpr (requires { own.energy(at); }) {
      return {own.energy(at)};
    } else if constexpr (requires { own.flux(at); }) {
      return listed(own.flux(at));
    } else {
      return listed(own.stress(at));
    }
  }

  std::shared_ptr<const detail::LawFormulas> formulas_;
};

/// The law in turned axes. It gets six more fields: the first axis, and a vector in the plane of the first two.
Law oriented(const Law& law);

/// A small-strain law of the strain less the thermal one. It gets seven more fields: six coefficients of expansion in
/// the order of the strains, and the temperature at which they give no strain.
Law expanding(const Law& law);

}  // namespace fempinn
