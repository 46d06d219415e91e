#pragma once

#include <utility>
#include <vector>

#include <fempinn/io/problem/toml_value.hpp>
#include <fempinn/train/case.hpp>

namespace fempinn::detail {

/// The nodal forces of one load that are not zero, by their positions in [N, 3].
using SparseForces = std::vector<std::pair<Index, double>>;

/// Makes the moduli and the forces of `problem` vary as its [family] says. A sample is made when it is read, from the
/// seed and its own number alone.
void make_family(const TomlValue& family, std::vector<SparseForces> loads, Case& problem);

}  // namespace fempinn::detail
