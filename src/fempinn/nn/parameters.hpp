#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <fempinn/autodiff/engine.hpp>
#include <fempinn/core/random.hpp>

namespace fempinn {

/// The named weights of a model. Their first values depend on the seed and on the order of `add` alone, and are
/// written when the engine binds. So load saved values after that, or in a later Engine::defer.
class Parameters {
 public:
  Parameters(Engine& engine, DType dtype, std::uint64_t seed) : engine_(&engine), dtype_(dtype), random_(seed) {}

  /// A new weight, drawn uniformly from [-bound, bound). PyTorch's layers take 1 / sqrt(fan-in).
  Variable add(std::string name, const Shape& shape, double bound);

  /// The same weights for another copy of the same network: there `add` gives the weight that has the name already.
  Parameters shared() const;

  /// In the order of `add`, for Tape::backward and for an optimiser.
  std::span<const Variable> all() const { return weights_; }
  /// An empty handle if there is none of that name.
  Variable find(std::string_view name) const;
  /// The number of values in all the weights.
  Index size() const;

 private:
  Engine* engine_;
  DType dtype_;
  Random random_;
  std::vector<Variable> weights_;
  bool is_shared_ = false;
};

}  // namespace fempinn
