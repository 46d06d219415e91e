#include <fempinn/surrogates/list.hpp>

namespace fempinn::detail {

const FormulationParts& formulation_of(const Model& model) {
  if (model.settings.formulation == Formulation::inverse) return inverse_formulation;
  return model.settings.formulation == Formulation::energy ? energy_formulation : equilibrium_formulation;
}

}  // namespace fempinn::detail
