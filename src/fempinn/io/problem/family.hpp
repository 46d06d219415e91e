#pragma once

#include <utility>
#include <vector>

#include <fempinn/case/case.hpp>
#include <fempinn/io/problem/toml_value.hpp>

namespace fempinn::detail {

/// The values of one load that are not zero, by their positions in Case::forces or in Case::pressure.
struct SparseLoad {
  SampleField Case::*field;
  std::vector<std::pair<Index, double>> values;
};

/// Makes the moduli and the loads of `problem` vary as its [family] says. A sample is made when it is read, from the
/// seed and its own number alone.
void make_family(const TomlValue& family, std::vector<SparseLoad> loads, Case& problem);

}  // namespace fempinn::detail
