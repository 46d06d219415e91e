#pragma once

#include <fempinn/train/mapping/case_map.hpp>

namespace fempinn::detail {

/// Whether a case is solved on its `quadratic_mesh`: that is what `enhanced` means for a linear cell that locks.
bool needs_raising(const Case& problem);

/// Puts a case on its quadratic mesh, with its supports, loads and observations. `linear` is what the rest of the map
/// has made of the user's case. The result reads their fields when its own are read, and allocates nothing then.
Case raised_case(Case linear, const Case& users, const CaseMap& map);

}  // namespace fempinn::detail
