#pragma once

#include <fempinn/io/abaqus/sections.hpp>

namespace fempinn::detail {

/// Makes a case of the slab of a two-dimensional deck: its plane or, for CalculiX's plane stress, its constraints. It
/// comes before the case gets its materials.
void set_deck_plane(const DeckAssembly& assembly, const DeckAnalysis& analysis, Sections& sections, Case& problem);

}  // namespace fempinn::detail
