#pragma once

#include <optional>

#include <cli/console.hpp>
#include <cli/summary.hpp>

namespace fempinn::cli {

/// Runs a command whose input has parameters or outputs, on the rank that `leads`. For any other it returns nothing.
std::optional<Summary> execute_parametric(const Arguments& arguments, Console& console, bool leads);

}  // namespace fempinn::cli
