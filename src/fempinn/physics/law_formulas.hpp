// A law as formulas of numbered inputs.
#pragma once

#include <fempinn/fem/unit_tensor.hpp>
#include <fempinn/physics/formula.hpp>
#include <fempinn/physics/law.hpp>

namespace fempinn::detail {

/// Where each member of a LawPoint starts among the inputs. A gradient has the places of the strains in
/// `gradient_slots`, and the state follows the fields. Files depend on this order.
namespace law_input {
inline constexpr int strain = 0, temperature = 6, initial_temperature = 7, invariants = 8, deformation = 11,
                     fields = 20;
}

/// What Solid needs of an energy W, each as a value and then its rate. The slopes are those along the invariants.
namespace law_output {
inline constexpr int energy = 0, slope_of_volume = 1, slope_of_i1 = 2, slope_of_i2 = 3, piola = 4, end = 13;
}

struct LawFormulas {
  /// It derives the other formulas.
  LawFormulas(Law::Declaration declaration, Formula response, bool is_plane_stress = false);

  int state_start() const { return law_input::fields + static_cast<int>(declaration.fields.size()); }
  int input_count() const { return state_start() + static_cast<int>(declaration.state.size()); }
  bool uses_temperature() const { return response.uses(law_input::temperature, law_input::invariants); }

  Law::Declaration declaration;
  /// At finite strain, the energy. Otherwise the six stresses, or minus the fluxes in their slots, and the new state.
  Formula response;
  bool is_plane_stress;
  /// At finite strain, the list of law_output, with the rates of the first inputs as further inputs. Otherwise the
  /// symmetric part of the tangent as a UnitTensor, and then all of `response`.
  Formula derivatives;
  /// For a law with no state, at small strain or of a scalar: the gradient, with respect to the strain and then the
  /// temperature, of the stress's work on a virtual strain. That is six further inputs.
  Formula pullback;
  /// The tangent with no strain and no state, as a UnitTensor, and then the six stresses there.
  Formula at_rest;
  /// Whether it has no state, and a tangent that depends on its fields alone.
  bool is_linear = false;
};

inline const LawFormulas& formulas_of(const Law& law) { return law.formulas(Internal()); }

/// A law as one list of numbers, which is how files hold it. Its inverse refuses a list that is no law.
std::vector<double> packed_law(const Law& law);
Law unpacked_law(std::span<const double> packed, const std::string& place);

/// The law where the stress along z vanishes, whatever the strain along z is said to be.
Law in_plane_stress(const Law& law);

/// A linear law of the Green strain, as St Venant and Kirchhoff's is.
Law at_finite_strain(const Law& law);

/// A law in which some fields are given by formulas. `fields` are those of the new law, and `values` gives the old.
Law with_fields(const Law& law, std::vector<std::string> fields,
                const std::function<std::vector<Symbol>(const LawPoint&)>& values);

}  // namespace fempinn::detail
