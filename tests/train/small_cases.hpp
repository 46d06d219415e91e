#pragma once

#include <support/kept_results.hpp>
#include <support/values.hpp>

#include <cmath>
#include <limits>

namespace fempinn::test {

/// The tolerance that leaves a prediction as the model gave it.
constexpr double raw_prediction = std::numeric_limits<double>::infinity();

/// An example case, with settings that train in a moment.
inline Case small_case(std::string_view name, Index steps, const ExampleOptions& options = {{5, 2, 2}, 24}) {
  Case problem = example_case(name, options);
  Settings& settings = problem.settings;
  settings.device = Device::cpu;
  settings.threads = 1;
  settings.channels = 8;
  settings.steps = steps;
  settings.held_out = options.samples / 6;
  return problem;
}

struct Trained {
  explicit Trained(const Case& problem) {
    report = run(problem, results, {.warning = [&](const std::string& line) { warnings += line + "\n"; }});
  }

  KeptResults results;
  RunReport report;
  std::string warnings;
};

inline std::vector<double> sample_of(const SampleField& field, Index sample) {
  std::vector<double> values(field.size());
  field.read(sample, values);
  return values;
}

inline SampleField times(const SampleField& field, double factor) {
  return {field.samples(), field.size(), [=](Index sample, std::span<double> values) {
            field.read(sample, values);
            for (double& value : values) value *= factor;
          }};
}

}  // namespace fempinn::test
