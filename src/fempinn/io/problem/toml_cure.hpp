#pragma once

#include <string>
#include <string_view>

#include <fempinn/core/shape.hpp>

namespace fempinn::detail {

/// How to mend a line, counted from 1, that is not valid TOML because it follows the habits of a deck, a word processor
/// or another country. Empty if it shows none of them.
std::string toml_cure(std::string_view text, Index line);

}  // namespace fempinn::detail
