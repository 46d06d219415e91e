#pragma once

#include <fempinn/nn/optimizer.hpp>
#include <fempinn/train/step_log.hpp>

namespace fempinn::detail {

/// Adds up some variables over the ranks, through the host.
class RankSum {
 public:
  RankSum(Ranks& ranks, std::vector<Variable> variables);
  /// A rank with no part in the sum adds zeros.
  void operator()(bool takes_part = true);

 private:
  Ranks& ranks_;
  std::vector<Variable> variables_;
  std::vector<double> values_;
};

/// A step of Adam or SOAP, in two programs. The caller's finds the gradient and changes no state, and the update runs
/// only once the host has seen that the gradient is finite. Between the two, ranks add up their gradients.
class Descent {
 public:
  /// Records the updates.
  Descent(Engine& engine, std::span<const Variable> weights, const Settings& settings, Ranks& ranks = Ranks::alone());

  /// Ends the caller's program. `residual` is for HistoryRow::residual.
  void hand_over(const Tensor& loss, std::span<const Tensor> gradients, const Tensor& residual = {});
  /// After that program: ends the run if the loss or the gradient is not finite.
  void check(StepLog& log, bool takes_part = true);
  /// After `check`: takes the step, and logs it.
  void update(StepLog& log);

  void archive(StateArchive& archive) const { optimizer_->archive(archive); }
  /// Saves or restores the gradient that waits between `hand_over` and `update`.
  void archive_gradient(StateArchive& archive) const;

 private:
  Engine& engine_;
  std::span<const Variable> weights_;
  double peak_rate_;
  std::unique_ptr<Optimizer> optimizer_;
  Variable rate_;
  Variable gradient_;  ///< [P]
  Variable figures_;   ///< The loss, the residual, and the gradient's squared norm.
  RankSum sum_;
  std::vector<Program> updates_;
  bool has_residual_ = false;
  std::array<double, 3> latest_{};
};

}  // namespace fempinn::detail
