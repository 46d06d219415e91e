#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include <fempinn/case/report.hpp>

namespace fempinn {

/// Keeps in memory all that a command gives. The samples count in the command's budget.
class Results final : public ResultSink {
 public:
  using Sample = OwnedSample;

  std::vector<Sample> samples;
  std::vector<Sample> earlier_steps;
  std::vector<HistoryRow> history;
  std::optional<Model> model;  ///< From `run`.

  void add_sample(const SampleResult& result) override;
  void add_history(std::span<const HistoryRow> rows) override;
  void set_model(const Model& trained) override;
  bool will_keep(Index /*samples*/) override { return true; }
};

/// Writes a results file that holds the model and no samples, for `read_model`, `fempinn predict` and the C interface.
void write_model(const Model& model, const std::filesystem::path& path, const Observer& observer = {});

}  // namespace fempinn
