#pragma once

#include <fempinn/physics/small_strain/continuum.hpp>
#include <fempinn/solve/samples/linear_samples.hpp>

namespace fempinn::detail {

/// A linear body with thermal strain. The forces that would hold it at rest are one more load, so the bound is the
/// usual one. The stresses are the laws' own.
class ThermalSamples final : public LinearSamples {
 public:
  ThermalSamples(const ScaledCase& problem, const ReferenceSolve& reference);

 private:
  void upload(Index slot, const ScaledSample& sample) override;
  void recover_forces() override;
  const LinearSolver::Fields& fields() const override { return fields_; }

  Continuum continuum_;
  ElementHistory history_;
  Continuum::Fields found_;
  LinearSolver::Fields fields_;
  std::vector<double> young_, temperature_, displacement_, forces_;
};

}  // namespace fempinn::detail
