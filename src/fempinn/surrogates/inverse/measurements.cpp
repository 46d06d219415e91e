#include <fempinn/surrogates/inverse/measurements.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/solve/reference/multigrid.hpp>
#include <fempinn/solve/reference/stiffness_rows.hpp>

namespace fempinn::detail {
namespace {

/// Exact data would otherwise drive the regularisation under the accuracy of the solves.
constexpr double least_noise = 1e-5;
/// Each load's estimate leans on that of all loads as on so many measurements of its own.
constexpr double pooled_count = 10;

}  // namespace

Measurements::Measurements(Engine& engine, const ScaledCase& problem)
    : loads_(problem.source().samples()), values_(loads_.size()) {
  const Shape nodal{std::ssize(loads_), problem.mesh().node_count(), 3};
  forces_ = engine.variable("forces", Role::data, nodal, DType::float64);
  if (problem.source().prescribed) {
    prescribed_ = engine.variable("prescribed displacement", Role::data, nodal, DType::float64);
  }
  measured_ = engine.variable("measured displacement", Role::data, nodal, DType::float64);
  signs_ = engine.variable("random signs", Role::data, nodal, DType::float32);
  weights_ = engine.variable("weight of each load", Role::data, {nodal[0], 1, 1}, DType::float64);
  deviations_ = engine.variable("noise of each load", Role::data, weights_.shape(), DType::float64);
  engine.defer([this, &problem] { fill(problem); },
               sizeof(double) * (4 * nodal.inner(0) + problem.mesh().element_count()));
}

void Measurements::fill(const ScaledCase& problem) {
  const std::span<const std::uint8_t> free = problem.elimination()->free();
  const auto size = std::ssize(free);
  ScaledSample sample;
  std::vector<double> measured(size);
  for (Index index = 0; index < std::ssize(loads_); ++index) {
    problem.read(index, sample);
    problem.source().observed_displacement.read(index, measured);
    Load& load = loads_[index];
    for (Index k = 0; k < size; ++k) {
      measured[k] = free[k] != 0 ? measured[k] / sample.units.displacement : std::numeric_limits<double>::quiet_NaN();
      if (std::isnan(measured[k])) continue;
      ++load.count;
      load.mean_square += (measured[k] * measured[k] - load.mean_square) / load.count;
    }
    if (load.mean_square == 0) load.count = 0;
    forces_.write(sample.forces, index * size);
    if (prescribed_) prescribed_.write(sample.prescribed, index * size);
    measured_.write(measured, index * size);
  }
  write_random_signs(signs_);
  write_weights();
}

double Measurements::signal_to_noise() const {
  double total = 0;
  for (const Load& load : loads_) total += load.count / load.variance;
  return total;
}

void Measurements::write_weights() {
  const double total = signal_to_noise();
  std::transform(loads_.begin(), loads_.end(), values_.begin(),
                 [&](const Load& load) { return load.count > 0 ? 1 / (total * load.variance * load.mean_square) : 0; });
  weights_.write(values_);
  std::transform(loads_.begin(), loads_.end(), values_.begin(), [](const Load& load) { return load.deviation(); });
  deviations_.write(values_);
}

Tensor Measurements::residual(const Tensor& u) const {
  const Tensor measured = u.tape().read(measured_);
  return where(equal(measured, measured), measured - u, 0);
}

Tensor Measurements::dot(const Tensor& a, const Tensor& b) const {
  const Tensor measured = a.tape().read(measured_);
  return sum(a.tape().read(weights_) * equal(measured, measured) * a * b);
}

Tensor Measurements::noise_sample(Tape& tape) const {
  return tape.read(deviations_) * cast(tape.read(signs_), DType::float64);
}

void Measurements::set_noise_pattern(std::span<const double> pattern) const {
  pattern.empty() ? write_random_signs(signs_) : signs_.write(pattern);
}

std::vector<double> Measurements::in_noise_units(const Variable& u) const {
  std::vector<double> values = u.values();
  const std::size_t size = values.size() / loads_.size();
  for (std::size_t k = 0; k < values.size(); ++k) {
    const Load& load = loads_[k / size];
    values[k] = load.count > 0 ? values[k] / load.deviation() : 0;
  }
  return values;
}

std::vector<double> Measurements::residual_in_noise_units(const Variable& u) const {
  std::vector<double> values = in_noise_units(measured_);
  const std::vector<double> fitted = in_noise_units(u);
  for (std::size_t k = 0; k < values.size(); ++k) values[k] = std::isnan(values[k]) ? 0 : values[k] - fitted[k];
  return values;
}

void Measurements::estimate_noise(const Variable& squared_residuals) {
  squared_residuals.read(values_);
  double squares = 0;
  double count = 0;
  for (std::size_t k = 0; k < loads_.size(); ++k) {
    values_[k] = loads_[k].count > 0 ? values_[k] / loads_[k].mean_square : 0;
    squares += values_[k];
    count += loads_[k].count;
  }
  for (std::size_t k = 0; k < loads_.size(); ++k) {
    const double trust = loads_[k].count / (loads_[k].count + pooled_count);
    const double own = values_[k] / std::max(loads_[k].count, 1.0);
    const double variance = std::pow(own, trust) * std::pow(squares / count, 1 - trust);
    loads_[k].variance = std::max(variance, least_noise * least_noise);
  }
  write_weights();
}

void Measurements::archive(StateArchive& archive) {
  std::transform(loads_.begin(), loads_.end(), values_.begin(), [](const Load& load) { return load.variance; });
  archive.values("inverse/noise_variance", values_);
  for (std::size_t k = 0; k < loads_.size(); ++k) loads_[k].variance = values_[k];
  write_weights();
}

std::vector<double> Measurements::relative_noise() const {
  std::vector<double> noise(loads_.size());
  std::transform(loads_.begin(), loads_.end(), noise.begin(), [](const Load& load) {
    return load.count > 0 ? std::sqrt(load.variance) : std::numeric_limits<double>::quiet_NaN();
  });
  return noise;
}

}  // namespace fempinn::detail
