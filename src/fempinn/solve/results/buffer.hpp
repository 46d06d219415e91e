#pragma once

#include <memory>
#include <vector>

#include <fempinn/case/results.hpp>
#include <fempinn/case/scaled_case.hpp>
#include <fempinn/core/function_ref.hpp>
#include <fempinn/solve/results/constrained_reactions.hpp>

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

  bool wants_nodal_stress() const { return wants_nodal_stress_; }
  bool wants_element_stress() const { return wants_element_stress_; }
  bool wants_energy() const { return wants_energy_; }

  /// A solver fills these in its own units: all the fields that are wanted, but for the nodal stresses.
  OwnedSample& values() { return values_; }
  /// Fills the corner stresses [count, width, 6] of some elements from `first` on. It is asked for all in turn.
  using CornerStresses = FunctionRef<void(Index first, std::span<double> corners)>;
  /// Makes the sample's results from `values`. They last until that is filled again. `forces` [N, 3] are the applied
  /// ones, and `per_error` turns the energy norm of an error into the relative figure that is reported.
  SampleResult complete(std::span<const double> forces, CornerStresses corner_stresses, const Units& units,
                        double per_error);

 private:
  struct Recovery;

  /// Fills the nodal stresses, and gives the result its sides and the estimate of the mesh's error.
  void recover(std::span<const double> forces, CornerStresses corner_stresses, const Units& units,
               SampleResult& result);

  const ScaledCase& problem_;
  bool wants_nodal_stress_, wants_element_stress_, wants_energy_;
  OwnedSample values_;
  std::optional<ConstrainedReactions> reactions_;
  std::unique_ptr<Recovery> recovery_;
};

}  // namespace fempinn::detail
