// What the commands do with their reports.
#pragma once

#include <span>

#include <fempinn/case/report.hpp>

namespace fempinn::detail {

/// Adds the report of other samples of the same case. The totals of the first sample are those of the first report that
/// has any. It allocates only for failed samples.
void merge(SolveReport& total, const SolveReport& more);

/// A message with the causes of the first few failures, and how many samples were `written` all the same.
std::string failure_text(std::span<const FailedSample> failed, Index written);

inline Index samples_written(const SolveReport& report) { return report.samples; }
inline Index samples_written(const RunReport& report) { return report.samples_written; }

/// Throws SamplesFailed if any sample has failed.
template <class Report>
Report require_all_samples(Report report) {
  if (report.failed_samples.empty()) return report;
  const std::string message = failure_text(report.failed_samples, samples_written(report));
  throw SamplesFailed<Report>(message, std::move(report));
}

/// The report of a command, whether or not some of its samples fail.
template <class Command>
auto despite_failed_samples(const Command& command) {
  using Report = decltype(command());
  try {
    return command();
  } catch (const SamplesFailed<Report>& failure) {
    return failure.report();
  }
}

}  // namespace fempinn::detail
