#pragma once

#include <fempinn/fem/total_variation.hpp>
#include <fempinn/nn/lbfgs.hpp>
#include <fempinn/solve/differentiable_solve.hpp>
#include <fempinn/surrogates/inverse/bulk_response.hpp>
#include <fempinn/surrogates/inverse/measurements.hpp>
#include <fempinn/surrogates/inverse/modulus_field.hpp>
#include <fempinn/surrogates/inverse/verdict.hpp>
#include <fempinn/train/descent.hpp>

namespace fempinn::detail {

/// Whether a force acts on a free unknown under a load that has measurements. If none does, only the ratios of the
/// moduli show in the displacements.
bool fixes_level(const Case& problem);

/// The search for the moduli that explain a case's measurements.
class Inversion final : public Training {
 public:
  Inversion(const Case& problem, const Model& model, const std::shared_ptr<Backend>& backend, std::size_t factor_bytes);

  Engine& engine() override { return engine_; }
  const Parameters& parameters() const override { return parameters_; }
  void train(StepLog& log, RunReport& report) override;
  /// Overwrites the model's moduli and Poisson's ratios, and adds "young_uncertainty" and "poisson".
  void save(Model& model) const override;

 private:
  Tensor log_young(Tape& tape) const;
  Tensor displacement(Tape& tape);
  void record_level();
  void record_survey();
  void record_fit();

  void archive(StateArchive& archive);
  void solve(const DifferentiableSolve::Programs& programs, StepLog& log);
  void measure_noise(StepLog& log);
  std::vector<double> residual() const { return measurements_.residual_in_noise_units(solve_.displacement()); }
  std::vector<double> pull_of(std::span<const double> residual, StepLog& log);
  Verdict verdict() const;

  void start_from(std::vector<double> young, StepLog& log);
  void set_bulk(std::vector<double> guess, double level, double poisson);
  BulkResponse bulk_response(std::span<const double> present, StepLog& log);
  double improve_bulk(StepLog& log);
  bool needs_field(StepLog& log);
  void start(StepLog& log);

  double survey(StepLog& log);
  void begin_stage(int stage, StepLog& log);
  void step(StepLog& log);
  void fit_field(StepLog& log);
  void judge(const StepLog& log) const;
  InverseFigures conclude(StepLog& log);

  const Settings& settings_;
  bool fixes_level_;
  bool fits_poisson_;  ///< Ratios that differ by element are taken as known.
  Engine engine_;
  Parameters parameters_;
  ScaledCase scaled_;
  Body body_;
  DifferentiableSolve solve_;
  Measurements measurements_;
  ModulusField field_;
  TotalVariation variation_;
  std::optional<Lbfgs> lbfgs_;
  std::optional<Descent> descent_;

  Variable guess_, young_;                        ///< [1, E]: the first guess's logarithm; the moduli, unscaled.
  Variable pull_;                                 ///< [1, E]: the gradient that the noise sample adds to the misfit.
  Variable unexplained_;                          ///< [S, N, 3]: the measurements less what the supports cause.
  Variable squared_residuals_;                    ///< [S]
  Variable regularization_, smoothing_, figure_;  ///< Scalars. The figure is whatever a program has to tell.
  DifferentiableSolve::Programs supports_alone_{}, forces_alone_{}, residuals_{}, noise_pull_{}, fit_{};

  std::vector<double> uncertainty_;  ///< [E], once the fit has ended.
  bool is_uniform_ = false;
  int stage_ = 0;  ///< The latest to begin, from 1.
  bool has_stalled_ = false;
  /// A solve starts from the last one, so a gradient found again would differ, and one that waits is saved.
  bool has_gradient_ = false;
};

}  // namespace fempinn::detail
