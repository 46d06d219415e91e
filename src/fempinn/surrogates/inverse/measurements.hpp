#pragma once

#include <cmath>

#include <fempinn/autodiff/engine.hpp>
#include <fempinn/case/scaled_case.hpp>
#include <fempinn/nn/state_archive.hpp>

namespace fempinn::detail {

/// The loads of an inverse problem and the displacements measured under them, all [S, N, 3] and scaled, with an
/// estimate of each load's noise. Values at supports say nothing of the moduli, and count as gaps.
class Measurements {
 public:
  /// The case is borrowed.
  Measurements(Engine& engine, const ScaledCase& problem);
  Measurements(const Measurements&) = delete;
  Measurements& operator=(const Measurements&) = delete;

  Tensor forces(Tape& tape) const { return tape.read(forces_); }
  /// Empty if the case prescribes none.
  Tensor prescribed(Tape& tape) const { return prescribed_ ? tape.read(prescribed_) : Tensor(); }

  /// The measured displacement less u, and zero in the gaps.
  Tensor residual(const Tensor& u) const;
  /// The inner product over the measured values. A load counts by the inverse of its noise's variance, and the
  /// measurements themselves have a norm of one.
  Tensor dot(const Tensor& a, const Tensor& b) const;
  /// White noise of the estimated size, or else the pattern that was last set.
  Tensor noise_sample(Tape& tape) const;
  /// `pattern` is in units of the noise. An empty one brings back the white noise.
  void set_noise_pattern(std::span<const double> pattern) const;

  /// On the host, in units of each load's noise: a displacement, and its `residual`.
  std::vector<double> in_noise_units(const Variable& u) const;
  std::vector<double> residual_in_noise_units(const Variable& u) const;
  /// The factor that turns `dot` into the plain inner product of values in those units.
  double signal_to_noise() const;

  /// Takes the noise from the sum of the squared residuals of each load, [S]. Until then it is as large as the signal.
  void estimate_noise(const Variable& squared_residuals);
  /// The noise of each load, relative to the root mean square of its measurements; NaN for a load that has none.
  std::vector<double> relative_noise() const;
  /// Saves or restores the estimates of the noise, which are all that changes.
  void archive(StateArchive& archive);

 private:
  struct Load {
    double count = 0;
    double mean_square = 0;
    double variance = 1;  ///< The noise's variance, relative to the mean square.

    double deviation() const { return std::sqrt(variance * mean_square); }
  };

  void fill(const ScaledCase& problem);
  void write_weights();

  Variable forces_, prescribed_, measured_, signs_;
  Variable weights_, deviations_;  ///< [S, 1, 1]
  std::vector<Load> loads_;
  std::vector<double> values_;
};

}  // namespace fempinn::detail
