#pragma once

#include <algorithm>
#include <vector>

#include <fempinn/case/case.hpp>
#include <fempinn/io/model/source_text.hpp>

namespace fempinn::detail {

/// Absent where every support holds its nodes at zero.
inline SampleField prescribed_field(std::vector<double> values) {
  const bool moves = std::any_of(values.begin(), values.end(), [](double value) { return value != 0; });
  return moves ? SampleField(std::move(values)) : SampleField();
}

}  // namespace fempinn::detail
