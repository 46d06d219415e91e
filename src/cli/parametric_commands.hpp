#pragma once

#include <optional>

#include <cli/cluster.hpp>
#include <cli/console.hpp>
#include <cli/summary.hpp>

namespace fempinn::cli {

/// Runs a command whose input has parameters or outputs. For any other it returns nothing.
std::optional<Summary> execute_parametric(const Arguments& arguments, Console& console, Cluster& cluster);

}  // namespace fempinn::cli
