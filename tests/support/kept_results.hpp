#pragma once

#include <cmath>
#include <vector>

#include <fempinn/fempinn.hpp>

namespace fempinn::test {

/// Keeps what a command gives, for a test to look at.
struct KeptResults final : ResultSink {
  struct Sample {
    Index sample;
    std::vector<double> displacement, stress, internal_force;
    double error_bound;  ///< NaN where there is none, which no comparison passes.
  };

  void add_sample(const SampleResult& result) override {
    const auto copy = [](std::span<const double> values) { return std::vector(values.begin(), values.end()); };
    samples.push_back({result.sample, copy(result.displacement), copy(result.stress), copy(result.internal_force),
                       result.error_bound.value_or(NAN)});
  }
  void add_history(std::span<const HistoryRow> rows) override {
    for (const HistoryRow& row : rows) {
      losses.push_back(row.loss);
      if (row.residual) residuals.push_back(*row.residual);
    }
  }
  void set_model(const Model& trained) override { model = trained; }

  std::vector<Sample> samples;
  std::vector<double> losses, residuals;
  Model model;
};

}  // namespace fempinn::test
