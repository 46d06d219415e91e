// Every formulation. Each is defined in a folder of its own.
#pragma once

#include <fempinn/train/formulation.hpp>

namespace fempinn::detail {

extern const FormulationParts energy_formulation;
extern const FormulationParts equilibrium_formulation;
extern const FormulationParts inverse_formulation;

}  // namespace fempinn::detail
