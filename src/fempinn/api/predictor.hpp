#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include <fempinn/api/resources.hpp>
#include <fempinn/api/sample_data.hpp>
#include <fempinn/case/results.hpp>
#include <fempinn/physics/material.hpp>

namespace fempinn {

struct PredictorOptions {
  Device device = Device::automatic;
  int threads = 0;  ///< 0 for every core.
  bool tf32 = true;
  /// For a model that was trained with a material from outside the library, of which it holds only the name.
  std::optional<Material> material;
  std::function<void(const std::string& line)> warning;
};

/// A model, ready to predict one sample after another inside a program's own loop. After the first prediction it
/// allocates nothing. One thread may use it at a time.
class Predictor {
 public:
  explicit Predictor(Model model, const PredictorOptions& options = {}, const Resources& resources = {});
  Predictor(Predictor&&) noexcept;
  Predictor& operator=(Predictor&&) noexcept;
  ~Predictor();

  /// The size of Resources::arena that the constructor needs.
  static std::size_t arena_bytes(const Model& model, const PredictorOptions& options);

  /// With a tolerance, it iterates on from the prediction until the error bound, or at large deformation the relative
  /// residual, is that low; with none, until the bound or estimate is at most 5%; and an infinite one leaves it as it
  /// is. The result lasts until the next call. After an Error the next sample can follow.
  const SampleResult& predict(const SampleData& sample, std::optional<double> tolerance = {});

  const Model& model() const;
  /// The number of input channels that the model was trained on, or 0 if it takes none.
  Index input_channels() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fempinn
