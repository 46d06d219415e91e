#pragma once

#include <algorithm>
#include <vector>

#include <fempinn/case/case.hpp>
#include <fempinn/io/model/source_text.hpp>

namespace fempinn::detail {

/// Refuses constants with no meaning while the line that gives them is still known.
inline void check_elastic_constants(double young, double poisson, const Place& place) {
  if (young < 0) refuse_at(place, "Young's modulus must not be negative, but is {}", young);
  if (poisson <= -1 || poisson >= 0.5) {
    refuse_at(place, "Poisson's ratio must be above -1 and below 0.5, but is {}", poisson);
  }
}

/// Absent where every support holds its nodes at zero.
inline SampleField prescribed_field(std::vector<double> values) {
  const bool moves = std::any_of(values.begin(), values.end(), [](double value) { return value != 0; });
  return moves ? SampleField(std::move(values)) : SampleField();
}

}  // namespace fempinn::detail
