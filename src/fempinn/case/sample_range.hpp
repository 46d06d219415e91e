#pragma once

#include <fempinn/core/shape.hpp>

namespace fempinn::detail {

/// The samples from `first` to the one before `end`.
struct SampleRange {
  Index first;
  Index end;
  Index size() const { return end - first; }
};

}  // namespace fempinn::detail
