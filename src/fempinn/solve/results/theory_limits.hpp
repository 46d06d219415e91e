#pragma once

#include <optional>

#include <fempinn/case/case.hpp>
#include <fempinn/case/report.hpp>

namespace fempinn::detail {

/// Watches for answers that solve their equations, but lie where those no longer describe a solid: large strain or
/// rotation in a linear case, and a St Venant-Kirchhoff material that is squeezed past its greatest strength.
class TheoryLimits {
 public:
  /// The case is borrowed.
  explicit TheoryLimits(const Case& problem) : problem_(problem) {}

  /// `sample` is its number in messages, and `farthest` the length of its largest displacement.
  void check(const SampleResult& result, Index sample, double farthest);
  /// Warns of the worst excess, if there was any.
  void warn(const Observer& observer) const;

 private:
  struct Excess {
    double value;
    Index sample, element;
    double farthest;
  };

  const Case& problem_;
  std::optional<double> steepest_;  ///< The mesh's steepest_slope, once it is needed.
  std::optional<Excess> worst_;
};

}  // namespace fempinn::detail
