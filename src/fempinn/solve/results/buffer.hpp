#pragma once

#include <memory>
#include <vector>

#include <fempinn/case/results.hpp>
#include <fempinn/case/scaled_case.hpp>
#include <fempinn/solve/results/constrained_reactions.hpp>
#include <fempinn/solve/solver.hpp>

namespace fempinn::detail {

/// Makes the host's copy of one sample's fields, in the case's units, at small or large deformation. It leaves out the
/// stresses and energies that the case's settings do not ask for, and allocates only for the first sample.
class ResultBuffer {
 public:
  /// The case is borrowed.
  explicit ResultBuffer(const ScaledCase& problem);
  ~ResultBuffer();
  /// The most host memory that it will hold.
  static std::size_t bytes(const Mesh& mesh);

  /// Has the device compute what `fetch` needs of a batch.
  void compute(const StressFields& stresses) const;
  /// The fields at one place in a solver's batch, which last until the next call. `per_error` turns the energy norm of
  /// an error into the relative figure that is reported.
  SampleResult fetch(const Solver::Samples& samples, const Solver::Fields& fields, Index slot, const Units& units,
                     double per_error);

 private:
  struct Recovery;

  /// Fills the nodal stresses, and gives the result its sides and the estimate of the mesh's error.
  void recover(const Solver::Samples& samples, const Variable& corner_stress, Index slot, const Units& units,
               SampleResult& result);

  const ScaledCase& problem_;
  bool wants_nodal_stress_, wants_element_stress_, wants_energy_;
  OwnedSample values_;
  std::optional<ConstrainedReactions> reactions_;
  std::unique_ptr<Recovery> recovery_;
};

}  // namespace fempinn::detail
