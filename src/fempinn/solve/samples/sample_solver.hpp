#pragma once

#include <cmath>
#include <memory>
#include <string>
#include <vector>

#include <fempinn/case/report.hpp>
#include <fempinn/solve/bound/error_bound.hpp>
#include <fempinn/solve/results/buffer.hpp>

namespace fempinn::detail {

/// When a sample is done. Meeting either figure is enough.
struct Goal {
  double tolerance = 0;  ///< The error bound or, at large deformation, the relative residual.
  double error = 0;      ///< The error bound or estimate.
  /// A sample that makes no more progress is kept, with a warning, if its error bound is at most this.
  double acceptable_error = 0;

  /// With no tolerance given, a solve goes on to 1e-8, and a prediction is iterated on if its error is over 5%. An
  /// infinite tolerance leaves a prediction as it is, and means nothing to a solve.
  static Goal of_solve(std::optional<double> tolerance) {
    return tolerance && *tolerance < 1 ? Goal{*tolerance} : Goal{1e-8, 0, 1e-4};
  }
  static Goal of_prediction(std::optional<double> tolerance) { return tolerance ? Goal{*tolerance} : Goal{0, 0.05}; }
};

/// Takes a case's samples, a batch at a time, to results in the case's units. `solve`, `predict` and the end of `run`
/// all go through it, at small and at large deformation:
///
///     load  ->  reset, or a guess and assess  ->  refine  ->  write
///
/// After its first sample it allocates only to report a failure.
class SampleSolver {
 public:
  virtual ~SampleSolver() = default;

  /// The host memory that one will hold.
  static std::size_t host_bytes(const Case& problem);

  Index batch() const { return std::ssize(failures_); }

  /// Writes the moduli and loads of `count` samples from `first` on. The rest of the batch gets no loads.
  void load(Index first, Index count);
  /// The last sample that was loaded, if it filled the batch.
  const ScaledSample& latest() const { return sample_; }

  /// Starts from no displacement.
  virtual void reset() = 0;
  /// Takes a guess [N, 3] at the displacement of the first sample, in the scaled units.
  virtual void guess(std::span<const double> displacement) = 0;
  /// Starts from the guess, and finds its error in at most `patience` iterations.
  virtual void assess(double patience) = 0;
  /// Starts from the guess, for a `refine` to a tolerance under 1.
  virtual void adopt() { assess(INFINITY); }
  /// Iterates on towards the goal. A sample that does not reach it has failed. It returns false if that may be for want
  /// of patience or of a better preconditioner.
  virtual bool refine(const Goal& goal, double patience, const Observer& observer) = 0;
  /// The error bound, or the estimate, at one place in the batch.
  virtual double error(Index slot) const = 0;

  /// Recovers the fields of the samples that have not failed, and hands them over.
  void write(ResultSink& results);
  /// Hands over the report on all that `write` has seen since the last call.
  SolveReport take_report();

 protected:
  /// The case is borrowed.
  SampleSolver(const ScaledCase& problem, Index batch);

  const ScaledCase& problem() const { return problem_; }
  /// For a place in the batch, these give the sample's index in the case, and the number by which the user knows it.
  Index sample_at(Index slot) const { return first_ + slot; }
  Index number(Index slot) const { return problem_.source().numbers[first_ + slot]; }
  void set_failure(Index slot, std::string cause) { failures_[slot] = std::move(cause); }

  /// Says whether a linear solve that has ended at this accuracy is final, and fails or warns of one that falls short.
  bool judge(Index slot, const Accuracy& accuracy, const Goal& goal, double patience, const Observer& observer);
  ResultBuffer& buffer() { return buffer_; }

 private:
  virtual void upload(Index slot, const ScaledSample& sample) = 0;
  /// Computes the batch's fields.
  virtual void recover() = 0;
  /// Fills the buffer for one sample, and sets the forces of `sample`, the latest, to those that act in its final
  /// state.
  virtual void fetch(Index slot, ScaledSample& sample) = 0;
  /// Serves as ResultBuffer::CornerStresses, after `fetch`.
  virtual void corner_stresses(Index slot, Index first, std::span<double> corners) = 0;
  /// Fills in the iterations and errors of a report on one sample. It returns the energy norm of the error, whose parts
  /// are the error density.
  virtual double describe(Index slot, SolveReport& report) const = 0;

  void write_sample(Index slot, ResultSink& results);

  const ScaledCase& problem_;
  Index unknowns_;
  Index first_ = 0;
  std::vector<Units> units_;           ///< The units of each sample in the batch.
  std::vector<std::string> failures_;  ///< By place in the batch; empty where there is none.
  ScaledSample sample_;
  ResultBuffer buffer_;
  SolveReport report_;
  bool has_warned_ = false;
};

}  // namespace fempinn::detail
