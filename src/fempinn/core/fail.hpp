#pragma once

#include <fmt/core.h>

#include <fempinn/core/error.hpp>

namespace fempinn::detail {

template <class... Arguments>
[[noreturn]] void fail(Failure failure, fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  throw Error(failure, fmt::vformat(message, fmt::make_format_args(arguments...)));
}

/// Refuses what the caller gave us.
template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  throw Error(Failure::input, fmt::vformat(message, fmt::make_format_args(arguments...)));
}

}  // namespace fempinn::detail
