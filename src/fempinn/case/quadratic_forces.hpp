#pragma once

#include <fempinn/case/case.hpp>

namespace fempinn::detail {

/// For a reader that has integrated Case::forces on `raised`, the case's quadratic mesh. They become
/// Case::quadratic_forces, and the forces on the case's own mesh follow from them.
void adopt_quadratic_forces(Case& problem, const Mesh& raised);

}  // namespace fempinn::detail
