#pragma once

#include <cli/arguments.hpp>
#include <cli/console.hpp>
#include <cli/summary.hpp>

namespace fempinn::cli {

Summary execute(const Arguments& arguments, Console& console);

}  // namespace fempinn::cli
