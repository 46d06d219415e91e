#pragma once

#include <string_view>

namespace fempinn::detail {

/// Refuses TOML whose brackets or dotted keys go deeper than the limit. toml++ does not bound dotted keys, and frees
/// its tables by recursion, so this has to come before it.
void check_toml_nesting(std::string_view text, std::string_view file);

}  // namespace fempinn::detail
