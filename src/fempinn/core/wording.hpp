// Phrases that notes and summaries share.
#pragma once

#include <array>
#include <string>

#include <fempinn/core/shape.hpp>

namespace fempinn::detail {

/// As "1 face" or "12 faces".
std::string counted(Index count, const char* noun);

/// As "(0, 0, -1500)". A component that is only rounding beside the largest is shown as 0.
std::string vector_text(const std::array<double, 3>& vector);

}  // namespace fempinn::detail
