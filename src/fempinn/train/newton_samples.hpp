#pragma once

#include <fempinn/fem/large_deformation/newton.hpp>
#include <fempinn/train/report.hpp>
#include <fempinn/train/results/buffer.hpp>

namespace fempinn::detail {

/// Carries a case's samples into Newton's method one at a time, and each solution out as results in the case's units.
class NewtonSamples {
 public:
  /// Both are borrowed.
  NewtonSamples(const ScaledCase& problem, Newton& newton);
  /// The host memory that it will hold.
  static std::size_t host_bytes(const Case& problem);

  /// Writes the sample's moduli and loads.
  const ScaledSample& load(Index sample);
  /// If Newton's method had to leave an unstable equilibrium of that sample. It allocates nothing.
  void warn_if_buckled(const Observer& observer);
  /// Recovers the fields of that sample, and hands them over.
  void write(ResultSink& results);
  /// Of all that was written.
  const SolveReport& report() const { return report_; }

 private:
  const ScaledCase& problem_;
  Newton& newton_;
  Index number_ = 0;
  ScaledSample sample_;
  ResultBuffer buffer_;
  SolveReport report_;
  std::string warning_;
};

}  // namespace fempinn::detail
