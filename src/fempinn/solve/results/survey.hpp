#pragma once

#include <optional>
#include <vector>

#include <fempinn/case/case.hpp>
#include <fempinn/case/report.hpp>
#include <fempinn/case/result_fields.hpp>
#include <fempinn/solve/results/scalar_fields.hpp>
#include <fempinn/solve/results/theory_limits.hpp>

namespace fempinn::detail {

/// Stands between a command and its results. It notes what summaries tell of the samples as they pass, and hands on
/// only the fields that the settings ask for.
class Survey final : public ResultSink {
 public:
  /// Both are borrowed.
  Survey(const Case& problem, ResultSink& results) : problem_(problem), results_(results), limits_(problem) {}
  /// The most host memory that it takes, for a moment.
  static std::size_t bytes(const Mesh& mesh);

  void add_sample(const SampleResult& result) override;
  void add_history(std::span<const HistoryRow> rows) override { results_.add_history(rows); }
  void set_model(const Model& model) override { results_.set_model(model); }
  bool will_keep(Index samples) override { return results_.will_keep(samples); }

  /// Completes a RunReport or a SolveReport, and warns if an answer lies outside its theory.
  template <class Report>
  void conclude(Report& report, const Observer& observer) const {
    report.findings = findings_;
    report.reactions = reactions_;
    limits_.warn(observer);
  }

 private:
  Finding at_node(double value, Index sample, Index node) const;
  Finding at_element(double value, Index sample, Index element) const;
  void note(const SampleResult& result);
  void find_distorted_element(Index sample);
  void find_peak(const SampleResult& result, Index sample);
  std::optional<Finding> lone_peak(const SampleResult& result, Index sample, Index peak) const;

  const Case& problem_;
  ResultSink& results_;
  TheoryLimits limits_;
  ScalarFields scalar_;
  bool has_samples_ = false;
  std::vector<bool> is_used_;
  Findings findings_;
  std::vector<SupportReaction> reactions_;
};

/// Whether a case's results are to have a field. A scalar's have those of a solid only if the settings name them.
bool is_written(const Settings& settings, Unknown unknown, const ResultField& field);

/// Adds the findings of other samples of the same case. Of equal maxima, the earlier sample's is kept.
void merge(Findings& total, const Findings& more);

}  // namespace fempinn::detail
