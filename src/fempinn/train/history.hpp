#pragma once

#include <vector>

#include <fempinn/autodiff/backend.hpp>
#include <fempinn/case/results.hpp>
#include <fempinn/core/random.hpp>

namespace fempinn::detail {

/// The loss, memory and time of every step, in memory that does not depend on how many there are.
class History {
 public:
  History(ResultSink& results, const Backend& backend);

  /// Notes a step. Rows go to the sink some thousands at a time, which is the only moment that anything may allocate.
  HistoryRow add(double loss, std::optional<double> residual, double step_seconds);
  void flush();
  /// In a long run, this is the median of a random sample of the steps.
  double median_step_seconds();

 private:
  ResultSink& results_;
  const Backend& backend_;
  std::vector<HistoryRow> rows_;
  std::size_t waiting_ = 0;
  HistoryRow latest_{};
  double seconds_since_reading_ = 0;
  std::vector<double> durations_;
  Index steps_ = 0;
  Random random_{0};
};

}  // namespace fempinn::detail
