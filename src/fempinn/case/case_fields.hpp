#pragma once

#include <array>

#include <fempinn/case/value_check.hpp>

namespace fempinn::detail {

/// A member of Case that may differ from sample to sample.
struct CaseField {
  const char* dataset;
  SampleField Case::*member;
  Quantity quantity;
  bool may_be_shared;  ///< Whether one sample may serve them all.
};

inline constexpr std::array<CaseField, 9> case_fields{
    {{"/material/young", &Case::young, Quantity::young, true},
     {"/supports/displacement", &Case::prescribed, Quantity::prescribed, true},
     {"/loads/forces", &Case::forces, Quantity::force, true},
     {"/loads/quadratic_forces", &Case::quadratic_forces, Quantity::quadratic_force, true},
     {"/loads/pressure", &Case::pressure, Quantity::pressure, true},
     {"/loads/temperature", &Case::temperature, Quantity::temperature, true},
     {"/inputs", &Case::inputs, Quantity::input, false},
     {"/observations/displacement", &Case::observed_displacement, Quantity::observed_displacement, false},
     {"/observations/stress", &Case::observed_stress, Quantity::observed_stress, false}}};

}  // namespace fempinn::detail
