#include <fempinn/train/history.hpp>

#include <algorithm>

#include <fempinn/core/process_memory.hpp>

namespace fempinn::detail {
namespace {

constexpr Index history_rows = 4096;
/// Asking the system for its figures would take a good part of a fast step.
constexpr double seconds_between_readings = 0.05;

}  // namespace

History::History(ResultSink& results, const Backend& backend)
    : results_(results), backend_(backend), rows_(history_rows), durations_(history_rows) {}

HistoryRow History::add(double loss, std::optional<double> residual, double step_seconds) {
  if (waiting_ == rows_.size()) flush();
  seconds_since_reading_ += step_seconds;
  if (steps_ == 0 || seconds_since_reading_ >= seconds_between_readings) {
    latest_.resident_bytes = resident_bytes();
    latest_.device_bytes = backend_.used_bytes();
    seconds_since_reading_ = 0;
  }
  latest_.loss = loss;
  latest_.residual = residual;
  rows_[waiting_++] = latest_;

  const Index slot = steps_ < history_rows ? steps_ : random_.below(steps_ + 1);
  if (slot < history_rows) durations_[slot] = step_seconds;
  ++steps_;
  return latest_;
}

void History::flush() {
  if (waiting_ > 0) results_.add_history(std::span(rows_).first(waiting_));
  waiting_ = 0;
}

double History::median_step_seconds() {
  const Index count = std::min(steps_, history_rows);
  std::nth_element(durations_.begin(), durations_.begin() + count / 2, durations_.begin() + count);
  return durations_[count / 2];
}

}  // namespace fempinn::detail
