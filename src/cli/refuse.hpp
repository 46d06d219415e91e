#pragma once

#include <fmt/core.h>

#include <fempinn/host.hpp>

namespace fempinn::cli {

/// Refuses what the user has typed.
template <class... Values>
[[noreturn]] void refuse(fmt::format_string<Values...> message, Values&&... values) {
  throw Error(Failure::input, fmt::format(message, std::forward<Values>(values)...));
}

}  // namespace fempinn::cli
