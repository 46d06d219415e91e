#pragma once

#include <vector>

#include <fempinn/fem/solver/solver.hpp>
#include <fempinn/train/results.hpp>
#include <fempinn/train/scaled_case.hpp>

namespace fempinn::detail {

/// The host's copy of one sample's fields, in the case's units. It allocates only for the first sample.
class ResultBuffer {
 public:
  /// Displacement, reaction, internal force, stress and von Mises stress; modulus and error density.
  static Index size(Index nodes, Index elements) { return 16 * nodes + 2 * elements; }

  /// The fields at one place in a solver's batch, which last until the next call. `per_error` turns the energy norm of
  /// an error into the relative figure that is reported.
  SampleResult fetch(const Solver::Samples& samples, const Solver::Fields& fields, Index slot, const Units& units,
                     double per_error);

 private:
  std::vector<double> values_;
};

}  // namespace fempinn::detail
