#pragma once

#include <span>
#include <vector>

#include <fempinn/autodiff/engine.hpp>
#include <fempinn/core/internal.hpp>

namespace fempinn {

namespace detail {
class StateArchive;
struct LinePoint;
}  // namespace detail

struct LbfgsOptions {
  int history = 20;  ///< Pairs of a step and its change of gradient that are kept, each twice the weights' size.
};

/// Limited-memory BFGS with a strong Wolfe line search, for a loss that is the same function at every step. The history
/// lies in the arena, and the host sees only inner products, so a step allocates nothing.
///
///     Lbfgs lbfgs(engine, weights);
///     const Program evaluate = engine.record("loss", [&](Tape& tape) { ...; lbfgs.add(loss, gradients); });
///     while (lbfgs.step([&] { return engine.run(evaluate), true; })) {}
class Lbfgs {
 public:
  /// Runs the programs that `add` the loss at the current weights. False means that it has no value there.
  using Evaluation = FunctionRef<bool()>;

  /// The weights, of which there is at least one, share a type.
  Lbfgs(Engine& engine, std::span<const Variable> weights, const LbfgsOptions& options = {});

  /// Records the hand-over of a term of the loss and of its gradients, which match the weights in order. The terms of
  /// one evaluation are summed, so a full batch can go through in pieces.
  void add(const Tensor& loss, std::span<const Tensor> gradients) const;

  /// Moves the weights to a lower loss, and returns false, leaving them as they were, if their precision allows none.
  /// Either way the last evaluation was at the weights that it leaves. A first loss that is not finite is an Error.
  bool step(Evaluation evaluate);
  /// Says that the loss, or the weights, have been changed since the last step. The history is kept.
  void refresh() { is_fresh_ = false; }

  /// After a step: the loss, and the multiple of the search direction that was taken.
  double loss() const { return loss_; }
  double step_length() const { return step_length_; }

  /// What `add` adds to. Processes that share an evaluation sum these at its end.
  std::vector<Variable> totals(detail::Internal) const { return {trial_gradient_, trial_}; }
  /// Between steps: all that a checkpoint has to hold beside the weights.
  void archive(detail::StateArchive& archive);

 private:
  void record_acceptance(Tape& tape) const;
  void record_move(Tape& tape) const;
  Tensor flat_weights(Tape& tape) const;

  detail::LinePoint probe(double length, Evaluation evaluate);
  void accept(bool remembers);
  double choose_direction();
  /// The slot of the pair that is `age` steps old.
  int slot(int age) const { return (next_ + 2 * capacity_ - 1 - age) % capacity_; }

  Engine* engine_;
  std::vector<Variable> weights_;
  int capacity_;
  Variable origin_, gradient_, direction_, trial_gradient_;  ///< [P]
  Variable history_;                                         ///< [2 capacity, P]: the steps s, then the changes y.
  Variable row_values_;                                      ///< [2 capacity + 1]: a number for each row, and for g.
  Variable products_;                                        ///< [2, 2 capacity + 1]: each times y, and times g.
  Variable length_, trial_;                                  ///< `trial_` holds the loss and the slope there.
  Program restart_, accept_, aim_, move_;

  std::vector<double> rows_, product_values_;
  std::vector<double> step_change_, change_change_;  ///< [capacity, capacity]: s_i . y_j and y_i . y_j.
  int pairs_ = 0;
  int next_ = 0;
  bool is_fresh_ = false;
  double loss_ = 0;
  double step_length_ = 0;
};

}  // namespace fempinn
