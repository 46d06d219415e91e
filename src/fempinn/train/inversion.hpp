#pragma once

#include <fempinn/fem/differentiable_solve.hpp>
#include <fempinn/fem/total_variation.hpp>
#include <fempinn/nn/lbfgs.hpp>
#include <fempinn/nn/optimizer.hpp>
#include <fempinn/train/measurements.hpp>
#include <fempinn/train/modulus_field.hpp>
#include <fempinn/train/step_log.hpp>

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
  void train(ResultSink& results, const Observer& observer, RunReport& report) override;
  /// Overwrites the model's array "young", in the case's units.
  void save(Model& model) const override { young_.read(model.arrays.at("young").values); }

 private:
  Tensor log_young(Tape& tape) const;
  Tensor displacement(Tape& tape);
  void record_level();
  void record_survey();
  void record_fit();

  void require(bool solved) const;
  void find_level(const Observer& observer);
  double survey();
  bool step(StepLog& log);
  InverseFigures conclude(double regularization, const Observer& observer);

  const Case& problem_;
  const Settings& settings_;
  bool fixes_level_;
  Engine engine_;
  Parameters parameters_;
  ScaledCase scaled_;
  Body body_;
  DifferentiableSolve solve_;
  Measurements measurements_;
  ModulusField field_;
  TotalVariation variation_;
  std::optional<Lbfgs> lbfgs_;
  std::unique_ptr<Optimizer> optimizer_;

  Variable guess_, young_;                               ///< [1, E]: the first guess's logarithm; the moduli, unscaled.
  Variable unexplained_;                                 ///< [S, N, 3]: the measurements less what the supports cause.
  Variable squared_residuals_;                           ///< [S]
  Variable regularization_, smoothing_, rate_, figure_;  ///< Scalars. The figure is whatever a program has to tell.
  DifferentiableSolve::Programs supports_alone_{}, forces_alone_{}, residuals_{}, noise_pull_{};
  std::vector<DifferentiableSolve::Programs> fits_;  ///< For each variant of the optimiser.
};

}  // namespace fempinn::detail
