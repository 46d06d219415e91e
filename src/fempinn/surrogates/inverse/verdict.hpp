#pragma once

#include <optional>
#include <span>
#include <string>

#include <fempinn/surrogates/inverse/residual_patterns.hpp>

namespace fempinn::detail {

/// What a fit leaves unexplained, and whether that can be noise.
class Verdict {
 public:
  /// `residual` and `displacement` are [S, N, 3] in units of the noise, and `noise` [S] is relative to the signal.
  Verdict(const Mesh& mesh, std::span<const double> residual, std::span<const double> displacement,
          std::span<const double> noise);

  /// The nodes that have a measurement under some load.
  Index markers() const { return markers_; }
  /// Whether the residual is too small to tell from the error of the solves.
  bool is_exact() const;
  /// Whether it is alike at neighbouring markers under some load, however slightly.
  bool is_correlated() const;
  /// Whether the markers are so few that a field of moduli could absorb their offsets and leave no trace of them.
  bool may_be_markers() const;

  /// If more than noise is left: a sentence that says what, and what may cause it.
  std::optional<std::string> objection() const;

 private:
  std::vector<double> noise_;
  std::vector<Evidence> correlations_;  ///< [S]
  Evidence offsets_;
  double largest_noise_ = 0;
  Index markers_ = 0;
};

}  // namespace fempinn::detail
