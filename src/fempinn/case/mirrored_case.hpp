#pragma once

#include <fempinn/case/case.hpp>

namespace fempinn::detail {

/// Reorders the mirrored bodies of a case, with a note. Its pressures stay on the faces that they were given for.
void reorder_mirrored(Case& problem);

}  // namespace fempinn::detail
