// What a command has to say when it is done, for people and for programs.
#pragma once

#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <fempinn/host.hpp>

namespace fempinn::cli {

struct CaseSize {
  Index nodes;
  Index elements;
  Index samples;
};

struct CaseWritten {
  std::optional<ElementKind> element;  ///< Absent if the case has no material.
  std::array<double, 3> total_load;    ///< The sum of the first sample's loads.
};

struct FieldsExported {
  Index samples;
};

struct PathFollowed {
  Index steps;
};

struct DeviceDescribed {
  std::string json;
};

struct Summary {
  std::variant<PlanReport, RunReport, SolveReport, SelftestReport, CaseWritten, FieldsExported, DeviceDescribed,
               std::vector<ExampleDescription>, ReductionReport, TableReport, Calibration, Homogenization, PathFollowed>
      report;
  std::optional<CaseSize> size;
  std::string output;  ///< Empty if no file was written.
};

/// The number of samples after which a network has saved, against `solve`, the time of its training, if it ever does.
inline std::optional<double> break_even_samples(const RunReport& run) {
  if (run.methods.size() < 2) return std::nullopt;
  const double gain = run.methods.back().seconds_per_sample - run.methods.front().seconds_per_sample;
  return gain > 0 ? std::optional(std::ceil(run.training_seconds / gain)) : std::nullopt;
}

inline bool is_of_heat(const Findings& findings) { return findings.max_temperature && !findings.max_displacement; }

std::string summary_text(const Summary& summary);
std::string summary_json(const Summary& summary, const std::vector<std::string>& notes,
                         const std::vector<std::string>& warnings);

}  // namespace fempinn::cli
