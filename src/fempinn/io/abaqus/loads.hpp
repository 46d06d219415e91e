#pragma once

#include <fempinn/case/case.hpp>
#include <fempinn/io/abaqus/sections.hpp>
#include <fempinn/io/abaqus/step.hpp>

namespace fempinn::detail {

/// Sets the forces of `problem`. Loads that a step gives more than once add up, as they do in both solvers.
void read_loads(const DeckStep& step, const DeckAssembly& assembly, DeckSets& sets, Sections& sections,
                Allowance& allowance, Case& problem);

}  // namespace fempinn::detail
