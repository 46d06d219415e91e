// Catch2, in the version that Debian 12 ships (2) or that later systems do (3).
#pragma once

#ifdef FEMPINN_CATCH2_V3
#include <catch2/catch_all.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <string>

#include <fempinn/core/error.hpp>
#include <fempinn/cpu/backend.hpp>

#ifdef FEMPINN_CATCH2_V3
using Catch::Approx;
#endif

namespace fempinn::test {

using detail::cpu_backend;
using detail::CpuOptions;

/// Matches a string that holds `part`: CHECK_THROWS_WITH(call(), mentions("element 7")).
inline auto mentions(const std::string& part) {
#ifdef FEMPINN_CATCH2_V3
  return Catch::Matchers::ContainsSubstring(part);
#else
  return Catch::Matchers::Contains(part);
#endif
}

}  // namespace fempinn::test
