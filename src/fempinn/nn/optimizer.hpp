#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include <fempinn/autodiff/engine.hpp>

namespace fempinn {

namespace detail {
class StateArchive;
}

/// Records the update of some weights on the tape, after their backward pass. All that changes from step to step is
/// in variables, so one recorded program for each variant serves a whole run.
class Optimizer {
 public:
  virtual ~Optimizer() = default;

  /// How many different programs the update takes, and which of them step `step` (from 0) runs.
  virtual int variant_count() const { return 1; }
  virtual int variant_of(Index /*step*/) const { return 0; }

  /// Assigns the weights and the state. `gradients` match the weights in order, and `learning_rate` is a scalar of
  /// either floating-point type.
  void update(std::span<const Tensor> gradients, const Tensor& learning_rate, int variant = 0) const;

  /// What has to be saved beside the weights and the step number, to go on later. The names are unique.
  std::span<const Variable> state() const { return state_; }
  virtual void archive(detail::StateArchive& archive) const;

 protected:
  /// The weights, of which there is at least one, share a type.
  Optimizer(Engine& engine, std::span<const Variable> weights);

  std::span<const Variable> weights() const { return weights_; }
  /// Adds a variable of the weights' type to the state. It starts as zeros.
  Variable add_state(std::string name, const Shape& shape);
  /// Moves a running average towards `value`, and returns its new value. The average of ones, 1 - decay^steps, is the
  /// correction for the bias of having started from zeros.
  static Tensor blend(const Variable& average, const Tensor& value, double decay);

 private:
  /// `rate` has the weights' type.
  virtual void record(std::span<const Tensor> gradients, const Tensor& rate, int variant) const = 0;

  Engine* engine_;
  std::vector<Variable> weights_, state_;
};

struct AdamOptions {
  double mean_decay = 0.9;
  double square_decay = 0.999;
  double epsilon = 1e-8;
};

std::unique_ptr<Optimizer> make_adam(Engine& engine, std::span<const Variable> weights,
                                     const AdamOptions& options = {});

struct SoapOptions {
  double decay = 0.95;  ///< Of the mean, the square and the covariances.
  int refresh = 10;     ///< Steps between refreshes of the bases.
  /// A longer axis is not rotated: its two matrices would outweigh the weight.
  Index longest_axis = 256;
};

/// Adam in the eigenbases of each weight's gradient covariances: along its first axis, its last, and those between
/// them taken as one (a convolution's outputs, inputs and taps).
std::unique_ptr<Optimizer> make_soap(Engine& engine, std::span<const Variable> weights,
                                     const SoapOptions& options = {});

}  // namespace fempinn
