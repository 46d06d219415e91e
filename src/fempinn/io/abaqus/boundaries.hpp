#pragma once

#include <fempinn/case/case.hpp>
#include <fempinn/io/abaqus/sets.hpp>
#include <fempinn/io/abaqus/step.hpp>

namespace fempinn::detail {

/// Sets the fixed and the prescribed displacements of `problem`.
void read_boundaries(const DeckStep& step, const DeckAssembly& assembly, DeckSets& sets, Case& problem);

}  // namespace fempinn::detail
