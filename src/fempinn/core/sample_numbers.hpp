#pragma once

#include <fempinn/core/shape.hpp>

namespace fempinn::detail {

/// The numbers by which users know some samples. One of K ranks has every Kth of a case.
struct SampleNumbers {
  Index first = 0;
  Index stride = 1;

  Index operator[](Index position) const { return first + position * stride; }
  SampleNumbers from(Index position) const { return {(*this)[position], stride}; }
};

}  // namespace fempinn::detail
