// The library's own ways of writing figures and of reading names, so that a host's messages can match its own.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include <fempinn/case/report.hpp>

namespace fempinn::host {

/// As "14.2 MiB", "12 faces" and "(0, 0, -1500)".
std::string bytes_text(std::size_t bytes);
std::string counted(Index count, const char* noun);
std::string vector_text(const std::array<double, 3>& vector);
/// The causes of the first few failures, and how many samples were `written` all the same.
std::string failure_text(std::span<const FailedSample> failed, Index written);

/// In lower case, with no blanks around it, and with '_' for each '-' or blank within it.
std::string canonical_name(std::string_view name);
/// The one of `names` that `word` could be a misspelling of, or an empty string.
std::string nearest_name(std::string_view word, std::span<const std::string> names);
/// The end of a message about an unknown word.
std::string suggestion(std::string_view word, std::span<const std::string> names);

}  // namespace fempinn::host
