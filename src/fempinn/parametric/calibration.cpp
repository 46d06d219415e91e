#include <fempinn/parametric/calibration.hpp>

#include <algorithm>
#include <cmath>

#include <Eigen/Cholesky>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/random.hpp>
#include <fempinn/parametric/dense.hpp>
#include <fempinn/parametric/noise_model.hpp>
#include <fempinn/parametric/point_table.hpp>

namespace fempinn::detail {
namespace {

/// The least noise that a fit is taken to have when it is asked what the data determine: the model is no better.
constexpr double least_noise = 1e-3;
/// A parameter is not determined if its standard error is this share of its range, which is about that of no data.
constexpr double undetermined_share = 0.25;
/// Measurements under this share of an output's usual size are taken for zeros.
constexpr double zero_share = 1e-4;
/// The weight of a prior, ten ranges wide, that keeps the normal equations regular.
constexpr double prior_weight = 0.01;
constexpr int most_refits = 3;
/// The solver corrects a fit of up to this many experiments. More would cost it minutes.
constexpr Index most_corrected_experiments = 32;

/// The misfit between a table of experiments and the model. The unknowns are shares of the parameters' ranges.
class Misfit {
 public:
  Misfit(Answerer& answerer, const std::filesystem::path& measured, const Observer& observer)
      : answerer_(answerer),
        problem_(answerer.problem()),
        observer_(observer),
        table_(read_experiments(problem_, measured)) {
    for (Index k = 0; k < std::ssize(problem_.parameters); ++k) {
      if (!table_.has_parameter[k]) unknowns_.push_back(k);
    }
    const Index outputs = std::ssize(problem_.outputs);
    std::vector<double> squares(outputs), counts(outputs);
    for (Index k = 0; k < std::ssize(table_.outputs); ++k) {
      if (std::isnan(table_.outputs[k])) continue;
      measured_.push_back(k);
      squares[k % outputs] += table_.outputs[k] * table_.outputs[k];
      ++counts[k % outputs];
    }
    if (unknowns_.empty()) refuse("{} has a column for every parameter, so there is nothing to fit", measured.string());
    if (measured_.empty()) refuse("{} holds no measurement of an output", measured.string());

    const std::vector<double> usual = usual_sizes();
    std::vector<double> scales(outputs);
    for (Index own = 0; own < outputs; ++own) {
      if (counts[own] == 0) continue;
      scales[own] = std::sqrt(squares[own] / counts[own]);
      if (scales[own] > zero_share * usual[own]) continue;
      left_out_.push_back(problem_.outputs[own].name);
      std::erase_if(measured_, [&](Index k) { return k % outputs == own; });
    }
    if (measured_.empty()) refuse("{}: every measured output is zero, which leaves nothing to fit", measured.string());
    values_.resize(std::ssize(measured_));
    scales_.resize(values_.size());
    for (Index k = 0; k < values_.size(); ++k) {
      values_[k] = table_.outputs[measured_[k]];
      scales_[k] = scales[measured_[k] % outputs];
    }
    weights_ = scales_.cwiseInverse();
    model_errors_.setZero(values_.size());
  }

  /// A residual with each miss over its output's scale, whatever the weights are.
  DenseVector relative(const DenseVector& residual) const {
    return residual.cwiseQuotient(weights_.cwiseProduct(scales_));
  }
  /// Takes a model's errors at these shares out of later residuals, and says whether it did. They change slowly with
  /// the parameters, so a fit that ends near there is the solver's. It leaves a model whose bound is under the noise
  /// alone.
  bool correct(const DenseVector& shares, const DenseVector& residual) {
    const PointRows points = points_at(shares);
    if (!answerer_.model() || points.size() > most_corrected_experiments) return false;
    const Answers own = answer(shares);
    const double noise = relative(residual).norm() / std::sqrt(residual.size());
    if (!answerer_.errors_are_estimates() && std::ranges::max(own.errors) <= noise) return false;
    const Answers exact = answerer_.solve(points, observer_);
    if (!exact.failed_samples.empty()) return false;
    for (Index k = 0; k < values_.size(); ++k)
      model_errors_[k] = own.outputs[measured_[k]] - exact.outputs[measured_[k]];
    return true;
  }
  /// Takes the weights that suit the noise in this residual, and says whether they are new.
  bool reweigh(const DenseVector& shares, const DenseVector& residual) {
    const DenseVector noise = weights_.cwiseInverse(), before = weights_;
    weights_ = likeliest_weights(values_, scales_, residual.cwiseProduct(noise), noise.asDiagonal() * jacobian(shares));
    return weights_ != before;
  }

  /// The outputs that are zero in every experiment. Relative to themselves they would be all noise.
  const std::vector<std::string>& left_out() const { return left_out_; }
  /// The output of the largest value in a residual.
  const std::string& worst_output(const DenseVector& residual) const {
    Index worst = 0;
    relative(residual).cwiseAbs().maxCoeff(&worst);
    return problem_.outputs[measured_[worst] % problem_.outputs.size()].name;
  }

  Index size() const { return std::ssize(unknowns_); }
  const Parameter& parameter(Index unknown) const { return problem_.parameters[unknowns_[unknown]]; }

  /// A point that has no solution gives NaN.
  DenseVector residual(const DenseVector& shares) {
    const Answers answers = answer(shares);
    DenseVector values(measured_.size());
    for (Index k = 0; k < values.size(); ++k)
      values[k] = weights_[k] * (answers.outputs[measured_[k]] - model_errors_[k] - values_[k]);
    return values;
  }

  DenseMatrix jacobian(const DenseVector& shares) {
    const std::vector<double> slopes = answerer_.derivatives(points_at(shares), unknowns_, observer_);
    DenseMatrix matrix(measured_.size(), size());
    for (Index j = 0; j < size(); ++j) {
      const double span = parameter(j).span_at(parameter(j).at(shares[j]));
      for (Index k = 0; k < matrix.rows(); ++k) matrix(k, j) = weights_[k] * span * slopes[measured_[k] * size() + j];
    }
    return matrix;
  }

 private:
  /// The largest of each output at a few points from all over the ranges.
  std::vector<double> usual_sizes() {
    Random random(0);
    std::vector<double> points, sizes(problem_.outputs.size());
    for (int k = 0; k < 3; ++k) std::ranges::copy(uniform_point(problem_, random), std::back_inserter(points));
    const Answers answers = answerer_.answer({points, std::ssize(problem_.parameters)}, observer_);
    for (std::size_t k = 0; k < answers.outputs.size(); ++k)
      sizes[k % sizes.size()] = std::fmax(sizes[k % sizes.size()], std::abs(answers.outputs[k]));
    return sizes;
  }

  PointRows points_at(const DenseVector& shares) {
    const PointRows points{table_.points, std::ssize(problem_.parameters)};
    for (Index row = 0; row < points.size(); ++row) {
      for (Index j = 0; j < size(); ++j) {
        const Parameter& own = parameter(j);
        table_.points[row * points.width + unknowns_[j]] = std::clamp(own.at(shares[j]), own.low, own.high);
      }
    }
    return points;
  }
  Answers answer(const DenseVector& shares) { return answerer_.answer_smoothly(points_at(shares), observer_); }

  Answerer& answerer_;
  const Problem& problem_;
  const Observer& observer_;
  Experiments table_;
  std::vector<Index> unknowns_;
  std::vector<Index> measured_;            ///< Positions in the table's outputs.
  DenseVector values_, scales_, weights_;  ///< By measurement. A scale is its output's root mean square.
  DenseVector model_errors_;
  std::vector<std::string> left_out_;
};

struct LocalFit {
  DenseVector shares, residual;
};

/// The method of Levenberg and Marquardt. An unknown that is pressed against an end of its range stays there.
LocalFit descend(Misfit& misfit, const DenseVector& start) {
  LocalFit fit{start, misfit.residual(start)};
  double damping = 1e-2;
  for (int iteration = 0; iteration < 100 && fit.residual.allFinite(); ++iteration) {
    DenseMatrix jacobian = misfit.jacobian(fit.shares);
    for (Index j = 0; j < misfit.size(); ++j) {
      const double slope = jacobian.col(j).dot(fit.residual);
      if ((fit.shares[j] == 0 && slope > 0) || (fit.shares[j] == 1 && slope < 0)) jacobian.col(j).setZero();
    }
    const DenseMatrix normal = jacobian.transpose() * jacobian;
    const DenseVector gradient = jacobian.transpose() * fit.residual;
    const double before = fit.residual.norm();
    for (; damping < 1e6; damping *= 10) {
      DenseMatrix damped = normal;
      damped.diagonal().array() += damping * (normal.trace() / static_cast<double>(misfit.size()) + 1e-30);
      const DenseVector shares = (fit.shares - damped.llt().solve(gradient)).cwiseMax(0).cwiseMin(1);
      if ((shares - fit.shares).norm() < 1e-7) return fit;
      const DenseVector residual = misfit.residual(shares);
      if (!(residual.norm() < before)) continue;
      fit = {shares, residual};
      break;
    }
    if (fit.residual.norm() > (1 - 1e-6) * before && (damping <= 1e-6 || damping >= 1e6)) break;
    damping = std::max(damping / 10, 1e-12);
  }
  return fit;
}

}  // namespace

Calibration calibrate(Answerer& answerer, const std::filesystem::path& measured, const Observer& observer) {
  Observer quiet{.stop_requested = observer.stop_requested};
  Misfit misfit(answerer, measured, quiet);
  for (const std::string& name : misfit.left_out())
    observer.warn(fmt::format("{} is zero in every experiment, so it is left out of the fit", name));
  const Index unknowns = misfit.size();
  std::vector<LocalFit> fits{descend(misfit, DenseVector::Constant(unknowns, 0.55))};
  // Further starts cost little with a basis, and show whether another answer fits as well.
  Random random(answerer.problem().base.settings.seed);
  const std::size_t starts = !answerer.model() ? 1 : answerer.errors_are_estimates() ? 4 : 12;
  while (fits.size() < starts) {
    DenseVector start(unknowns);
    for (double& share : start) share = random.uniform();
    fits.push_back(descend(misfit, start));
  }
  // The step that the solver's last correction has made is a measure of what is left of the model's own error.
  DenseVector last_correction = DenseVector::Zero(unknowns);
  for (int round = 0;; ++round) {
    std::erase_if(fits, [](const LocalFit& fit) { return !fit.residual.allFinite(); });
    if (fits.empty())
      fail(Failure::computation, "{}: the model has no answer for these experiments", measured.string());
    std::ranges::stable_sort(fits, {}, [](const LocalFit& fit) { return fit.residual.norm(); });
    if (round == most_refits) break;
    const DenseVector shares = fits.front().shares;
    const bool is_corrected = round < 2 && misfit.correct(shares, fits.front().residual);
    const DenseVector residual = is_corrected ? misfit.residual(shares) : fits.front().residual;
    const bool shows_noise = misfit.relative(residual).norm() > least_noise * std::sqrt(residual.size());
    const bool is_reweighed = shows_noise && misfit.reweigh(shares, residual);
    if (!is_corrected && !is_reweighed) break;
    for (LocalFit& fit : fits) fit = descend(misfit, fit.shares);
    if (is_corrected) last_correction = fits.front().shares - shares;
  }
  const LocalFit& best = fits.front();

  const Index count = best.residual.size();
  const double noise = count > unknowns ? best.residual.norm() / std::sqrt(count - unknowns) : least_noise;
  const double judged_noise = std::max(noise, least_noise);
  const DenseMatrix jacobian = misfit.jacobian(best.shares) / judged_noise;
  DenseMatrix information = jacobian.transpose() * jacobian;
  information.diagonal().array() += prior_weight;
  const Eigen::LLT<DenseMatrix> factor(information);

  Calibration result{.measurements = count, .residual = misfit.relative(best.residual).norm() / std::sqrt(count)};
  for (Index j = 0; j < unknowns; ++j) {
    const Parameter& parameter = misfit.parameter(j);
    const double value = parameter.at(best.shares[j]);
    const DenseVector column = factor.solve(DenseVector(DenseVector::Unit(unknowns, j)));
    const double deviation = std::sqrt(column[j]);
    const bool has_rival = std::ranges::any_of(fits, [&](const LocalFit& other) {
      return other.residual.squaredNorm() < best.residual.squaredNorm() + judged_noise * judged_noise &&
             std::abs(other.shares[j] - best.shares[j]) > 0.02 + 5 * deviation;
    });
    result.parameters.push_back({parameter.name, value});
    if (deviation < undetermined_share && !has_rival) {
      result.parameters.back().standard_error =
          std::hypot(deviation * noise / judged_noise, last_correction[j]) * parameter.span_at(value);
    }
    if (best.shares[j] == 0 || best.shares[j] == 1) {
      observer.warn(fmt::format("{} is at an end of its range, so the measurements may call for a value beyond it",
                                parameter.name));
    }
  }
  if (count <= unknowns) {
    observer.warn("there are too few measurements to show their noise, so the standard errors are for a noise of 0.1%");
  }
  if (result.residual > 0.1) {
    observer.warn(
        fmt::format("the fit misses the measurements by {:.0f}%, and {} most; check their units, and the ranges",
                    100 * result.residual, misfit.worst_output(best.residual)));
  }
  return result;
}

}  // namespace fempinn::detail
