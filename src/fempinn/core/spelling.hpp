// Names as people type them.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace fempinn::detail {

/// In lower case, with no blanks around it, and with '_' for each '-' or blank within it.
std::string canonical_name(std::string_view name);

/// The one of `names` that `word` could be a misspelling of, or an empty string.
std::string nearest_name(std::string_view word, std::span<const std::string> names);

/// The end of a message about an unknown word: "did you mean 'x'?", or else "expected one of x, y, z".
std::string suggestion(std::string_view word, std::span<const std::string> names);

std::string join(std::span<const std::string> words, std::string_view separator = ", ");

}  // namespace fempinn::detail
