#include <fempinn/train/step_log.hpp>

#include <algorithm>
#include <limits>

#include <fmt/core.h>

namespace fempinn::detail {

double StepLog::fraction_after(double steps) const {
  const auto share = [](double part, double whole) { return whole > 0 ? part / whole : 1; };
  const double done = static_cast<double>(progress_.step) + steps;
  return std::max(settings_.steps ? share(done, static_cast<double>(*settings_.steps)) : 0,
                  settings_.time_limit ? share(progress_.seconds + steps * step_seconds_, *settings_.time_limit) : 0);
}

void StepLog::add(double loss, double learning_rate, std::optional<double> residual) {
  step_seconds_ = clock_.seconds() - progress_.seconds;
  progress_.seconds += step_seconds_;
  ++progress_.step;
  progress_.fraction = std::min(1.0, fraction_after(0));
  progress_.seconds_left = progress_.seconds * (1 - progress_.fraction) / progress_.fraction;
  progress_.learning_rate = learning_rate;
  progress_.latest = history_.add(loss, residual, step_seconds_);
  is_stopped_ = observer_.progress && !observer_.progress(progress_);
}

void StepLog::finish(RunReport& report) {
  history_.flush();
  report.steps = progress_.step;
  report.step_ms = 1e3 * history_.median_step_seconds();
  report.loss = progress_.step > 0 ? progress_.latest.loss : std::numeric_limits<double>::quiet_NaN();
  report.training_seconds = progress_.seconds;
}

void StepLog::warn_of_stall() const {
  observer_.warn(fmt::format("L-BFGS stopped after {} steps: in {} it can lower the loss no further", progress_.step,
                             name_of(settings_.precision)));
}

}  // namespace fempinn::detail
