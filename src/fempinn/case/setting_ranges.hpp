#pragma once

#include <fempinn/case/settings.hpp>

namespace fempinn::detail {

/// Refuses a member that a program gave a value which Settings::set would not have.
void check_ranges(const Settings& settings);

}  // namespace fempinn::detail
