#include <fempinn/autodiff/elementwise.hpp>
#include <fempinn/nn/optimizer.hpp>

namespace fempinn {
namespace {

class Adam final : public Optimizer {
 public:
  Adam(Engine& engine, std::span<const Variable> weights, const AdamOptions& options)
      : Optimizer(engine, weights),
        options_(options),
        mean_bias_(add_state("adam.mean_bias", {})),
        square_bias_(add_state("adam.square_bias", {})) {
    for (const Variable& weight : weights) {
      means_.push_back(add_state(weight.name() + ".mean", weight.shape()));
      squares_.push_back(add_state(weight.name() + ".square", weight.shape()));
    }
  }

 private:
  void record(std::span<const Tensor> gradients, const Tensor& rate, int /*variant*/) const override {
    Tape& tape = rate.tape();
    const Tensor one = tape.constant(1, rate.dtype());
    const Tensor step = rate / blend(mean_bias_, one, options_.mean_decay);
    const Tensor square_bias = blend(square_bias_, one, options_.square_decay);
    for (std::size_t k = 0; k < gradients.size(); ++k) {
      const Tensor first = blend(means_[k], gradients[k], options_.mean_decay);
      const Tensor second = blend(squares_[k], square(gradients[k]), options_.square_decay) / square_bias;
      tape.assign(weights()[k], tape.read(weights()[k]) - step * first / (sqrt(second) + options_.epsilon));
    }
  }

  AdamOptions options_;
  Variable mean_bias_, square_bias_;
  std::vector<Variable> means_, squares_;
};

}  // namespace

std::unique_ptr<Optimizer> make_adam(Engine& engine, std::span<const Variable> weights, const AdamOptions& options) {
  return std::make_unique<Adam>(engine, weights, options);
}

}  // namespace fempinn
