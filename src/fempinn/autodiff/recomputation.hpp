#pragma once

#include <fempinn/autodiff/packing.hpp>
#include <fempinn/autodiff/schedule.hpp>

namespace fempinn::detail {

/// Lets go of one value that is merely waiting at the peak, and repeats the calls that made it just before it is next
/// read. It takes the one that frees the most bytes, for the longest, for the least arithmetic. The same kernels see
/// the same inputs again, so no bit of any result changes. Returns false if there is no such value. Repeating this
/// until a step fits takes a time that grows with the square of the step's length.
bool recompute_one(Schedule& schedule, const Peak& peak);

}  // namespace fempinn::detail
