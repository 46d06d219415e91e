#pragma once

#include <memory>
#include <vector>

#include <fempinn/nn/optimizer.hpp>

namespace fempinn {

/// A loss, its backward pass and an optimiser's update, as one call that allocates nothing.
///
///     TrainingStep step(engine, weights, make_soap(engine, weights), [&](Tape& tape) { return mean(...); });
///     for (...) { input.write(batch); const double loss = step(1e-3); }
class TrainingStep {
 public:
  /// The optimiser is that of these weights. `loss` records a scalar, and may assign variables. It is called here, once
  /// for each of the optimiser's variants.
  TrainingStep(Engine& engine, std::span<const Variable> weights, std::unique_ptr<Optimizer> optimizer,
               FunctionRef<Tensor(Tape&)> loss);

  /// Returns the loss before the update.
  double operator()(double learning_rate);

 private:
  Engine* engine_;
  std::unique_ptr<Optimizer> optimizer_;
  Variable rate_, loss_;
  std::vector<Program> programs_;
  Index steps_ = 0;
};

}  // namespace fempinn
