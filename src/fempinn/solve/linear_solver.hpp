#pragma once

#include <limits>
#include <span>
#include <string>
#include <vector>

#include <fempinn/fem/recovery/stress_fields.hpp>
#include <fempinn/linalg/conjugate_gradients.hpp>
#include <fempinn/solve/bound/error_bound.hpp>
#include <fempinn/solve/reference/reference_solve.hpp>

namespace fempinn::detail {

/// K(young) u = forces for a batch of samples, in float64: the error bound of any displacement, and conjugate
/// gradients that lower it. It records its programs in the reference's engine, beside any others. Its methods need that
/// engine bound and the reference factorised, and allocate nothing.
class LinearSolver {
 public:
  /// Write these, or assign them in a program. A sample with no loads costs no iterations.
  struct Samples {
    Variable young;                     ///< [B, E], positive.
    Variable forces;                    ///< [B, N, 3]
    Variable prescribed, displacement;  ///< [B, N, 3]. `prescribed` is as DofMap::constrain takes it.
  };

  struct Fields {
    Variable internal_force, reaction;  ///< [B, N, 3]
    /// [B, E]: each element's part of Accuracy::error squared, over its volume. The margins are not in it.
    Variable error_density;
    StressFields stresses;
    Variable plastic_strain;  ///< [B, E], if a law has one.
  };

  static constexpr double endless = std::numeric_limits<double>::infinity();

  /// The reference has to outlive the solver.
  LinearSolver(const ReferenceSolve& reference, Index batch);

  Index batch() const { return static_cast<Index>(accuracy_.size()); }
  const Samples& samples() const { return samples_; }
  const Fields& fields() const { return fields_; }
  /// By sample, from the latest `bound`, `reset` or `converge`.
  std::span<const Accuracy> accuracy() const { return accuracy_; }

  /// Gives the displacement its prescribed values, and bounds its error.
  void bound(double patience = endless);
  /// Sets the displacement to zero, with an infinite bound.
  void reset();
  /// Keeps the displacement as a start, without the cost of finding its bound.
  void adopt();
  /// After any of these: iterates on until each sample's bound is at most `tolerance`, or it makes no more progress, or
  /// it has taken `patience` iterations. Returns whether all have met the tolerance.
  bool converge(double tolerance, double patience = endless);

  /// Computes the internal forces and reactions of the displacement.
  void recover();

 private:
  /// How a sample's iterations are going.
  struct Search {
    double residual = 0;  ///< The root of r . M r when the error was last bounded.
    double error_per_residual = 1;
    double least_error = std::numeric_limits<double>::infinity();
    int setbacks = 0;
  };

  /// The latest bound on what the solve for w leaves over, and where that solve then stood.
  struct Leftover {
    double bound = 0, residual = 0;
    int iterations = 0;
  };

  void record_measures(Tape& tape);
  void record_iterations();
  void record_fields();
  void measure();
  void restart(FunctionRef<bool(const Accuracy&)> chosen);
  double leftover_bound(Index sample);
  bool is_tight(Index sample, const ConjugateGradients::Progress& solve, double tolerance);
  void assess(double patience, double tolerance);

  const ReferenceSolve* reference_;
  Engine* engine_;
  RemainderBound* remainder_;
  Samples samples_;
  Fields fields_;
  ConjugateGradients gradients_;
  Variable signs_, measure_table_, sample_values_;
  Program restart_, measure_, iterate_, advance_, iterate_reference_, assess_, recover_;
  std::vector<double> values_, host_forces_, host_young_;
  std::vector<Measures> measures_;
  std::vector<Search> searches_;
  std::vector<Leftover> leftovers_;
  std::vector<Accuracy> accuracy_;
};

}  // namespace fempinn::detail
