#pragma once

#include <fempinn/case/problem/instances.hpp>
#include <fempinn/core/random.hpp>

namespace fempinn::detail {

/// Points [P, width], of which there is one if the problem has no parameter.
struct PointRows {
  std::span<const double> values;
  Index width;
  Index first = 0;  ///< The row that the first has in the user's table.

  static PointRows one(std::span<const double> point) { return {point, std::ssize(point)}; }
  Index size() const { return width == 0 ? 1 : std::ssize(values) / width; }
  std::span<const double> operator[](Index row) const { return values.subspan(row * width, width); }
  PointRows part(Index row, Index count) const {
    return {values.subspan(row * width, count * width), width, first + row};
  }
  /// One of so many runs of rows, which differ in length by at most one.
  PointRows share(int which, int count) const {
    const Index row = size() * which / count;
    return part(row, size() * (which + 1) / count - row);
  }
};

/// A point to train on. Users try the ends of ranges, and one load with the others at zero, so those are drawn often.
inline void draw_point(const Problem& problem, Random& random, std::span<double> point) {
  std::ranges::transform(problem.parameters, point.begin(), [&](const Parameter& parameter) {
    const double kind = random.uniform(), share = random.uniform();
    const bool is_zero = kind < 0.2 && parameter.low <= 0 && parameter.high >= 0;
    return is_zero ? 0 : parameter.at(kind > 0.8 ? std::round(share) : share);
  });
}

inline std::vector<double> random_point(const Problem& problem, Random& random) {
  std::vector<double> point(problem.parameters.size());
  draw_point(problem, random, point);
  return point;
}

/// The case at a point that training has drawn.
inline Case case_within_ranges(const Problem& problem, std::span<const double> point) {
  return case_at(problem, point, "a point within the ranges");
}

inline std::vector<double> uniform_point(const Problem& problem, Random& random) {
  std::vector<double> point(problem.parameters.size());
  std::ranges::transform(problem.parameters, point.begin(),
                         [&](const Parameter& own) { return own.at(random.uniform()); });
  return point;
}

}  // namespace fempinn::detail
