#pragma once

#include <cstdint>
#include <vector>

#include <fempinn/case/case.hpp>
#include <fempinn/mesh/touching/contacts.hpp>

namespace fempinn::detail {

/// What CaseMap::nodes is for a case. It is empty unless `touching` is `join` and some nodes coincide.
inline std::vector<std::int32_t> joined_nodes(const Case& problem) {
  if (problem.settings.touching != Touching::join) return {};
  std::vector<std::int32_t> first = first_coincident_nodes(problem.mesh);
  for (Index node = 0; node < std::ssize(first); ++node) {
    if (first[node] != node) return first;
  }
  return {};
}

}  // namespace fempinn::detail
