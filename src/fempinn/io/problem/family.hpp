#pragma once

#include <vector>

#include <fempinn/case/problem/instances.hpp>
#include <fempinn/io/problem/toml_value.hpp>

namespace fempinn::detail {

/// Makes the moduli and the loads of `problem` vary as its [family] says. A sample is made when it is read, from the
/// seed and its own number alone. Each modulus is multiplied by contrast^(tanh(2 g) / 2), where g is a smooth random
/// field of unit variance, with a wavelength of a third of the mesh's longest side.
void make_family(const TomlValue& family, std::vector<SparseLoad> loads, Case& problem);

}  // namespace fempinn::detail
