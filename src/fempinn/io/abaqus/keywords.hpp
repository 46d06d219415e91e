// Which keywords are read, which are passed over, and which are refused.
#pragma once

#include <string_view>

#include <fempinn/io/abaqus/outline.hpp>

namespace fempinn::detail {

/// How much of a deck is wanted.
enum class DeckUse { mesh, analysis };

/// Refuses the deck if anything in it would change what is wanted and is not supported. The message lists each such
/// keyword once, with its line.
void screen(const Outline& outline, DeckUse use);

/// Whether the keyword continues a *MATERIAL, and if so, whether it is read or else makes no difference to a static
/// answer.
enum class MaterialOption { none, harmless, unsupported };
MaterialOption material_option(std::string_view keyword);

}  // namespace fempinn::detail
