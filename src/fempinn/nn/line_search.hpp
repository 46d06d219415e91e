#pragma once

#include <fempinn/core/function_ref.hpp>

namespace fempinn::detail {

/// A function's value and slope at a distance `length` along a line. The value is NaN where there is none.
struct LinePoint {
  double length;
  double value;
  double slope;
};

/// Looks for a point that meets the strong Wolfe conditions, trying a length of 1 first. Failing that it returns the
/// lowest that fell enough, or `start`. If it calls `probe` at all, its last call is at the point that it returns.
LinePoint search_line(const LinePoint& start, FunctionRef<LinePoint(double length)> probe);

}  // namespace fempinn::detail
