#include <fempinn/train/shared_samples.hpp>

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include <fempinn/case/case_fields.hpp>
#include <fempinn/case/result_fields.hpp>
#include <fempinn/core/stopwatch.hpp>
#include <fempinn/solve/results/reports.hpp>

namespace fempinn::detail {
namespace {

template <class Plain>
void send_value(Ranks& ranks, const Plain& value) {
  static_assert(std::is_trivially_copyable_v<Plain>);
  ranks.send(std::as_bytes(std::span(&value, 1)));
}

template <class Plain>
Plain receive_value(Ranks& ranks, int rank) {
  Plain value{};
  ranks.receive(rank, std::as_writable_bytes(std::span(&value, 1)));
  return value;
}

constexpr auto relayed_fields = [] {
  std::array<std::span<const double> SampleResult::*, result_fields.size() + 1> views{&SampleResult::side_stress};
  for (std::size_t k = 0; k < result_fields.size(); ++k) views[k + 1] = result_fields[k].view;
  return views;
}();

/// Gives the samples of a share their numbers in the case, and brings them to rank 0's results.
class SampleRelay final : public ResultSink {
 public:
  SampleRelay(Ranks& ranks, Index samples, ResultSink& results, const Observer& observer)
      : ranks_(ranks), samples_(samples), results_(results), observer_(observer) {}

  void add_sample(const SampleResult& own) override {
    SampleResult result = own;
    result.sample = ranks_.rank() + own.sample * ranks_.count();
    skip_to(result.sample);
    ++next_;
    if (!ranks_.leads()) {
      send_value(ranks_, true);
      send_value(ranks_, result);  // Of its spans, only the sizes mean anything on rank 0.
      for (const auto field : relayed_fields) ranks_.send(std::as_bytes(result.*field));
      ranks_.send(std::as_bytes(result.corner_sides));
      return;
    }
    keep(result);
    // The others wait with their samples of this round.
    skip_to(std::min<Index>(samples_, result.sample + ranks_.count()));
  }

  /// Deals with all samples before `end`. Any of this rank's own that it has not been given have failed.
  void skip_to(Index end) {
    for (; next_ < end; ++next_) {
      const auto owner = static_cast<int>(next_ % ranks_.count());
      if (!ranks_.leads() && owner == ranks_.rank()) send_value(ranks_, false);
      if (ranks_.leads() && owner != 0 && receive_value<bool>(ranks_, owner)) keep(receive(owner));
    }
  }

 private:
  SampleResult receive(int rank) {
    auto result = receive_value<SampleResult>(ranks_, rank);
    for (std::size_t k = 0; k < relayed_fields.size(); ++k) {
      buffers_[k].resize((result.*relayed_fields[k]).size());
      ranks_.receive(rank, std::as_writable_bytes(std::span(buffers_[k])));
      result.*relayed_fields[k] = buffers_[k];
    }
    corner_sides_.resize(result.corner_sides.size());
    ranks_.receive(rank, std::as_writable_bytes(std::span(corner_sides_)));
    result.corner_sides = corner_sides_;
    return result;
  }

  void keep(const SampleResult& result) {
    results_.add_sample(result);
    if (observer_.sample_done) observer_.sample_done(result.sample + 1, samples_);
  }

  Ranks& ranks_;
  Index samples_;
  Index next_ = 0;  ///< The first sample of the case that has not been dealt with.
  ResultSink& results_;
  const Observer& observer_;
  std::array<std::vector<double>, relayed_fields.size()> buffers_;
  std::vector<std::int32_t> corner_sides_;
};

void send_text(Ranks& ranks, const std::string& text) {
  send_value(ranks, text.size());
  ranks.send(std::as_bytes(std::span(text)));
}

std::string receive_text(Ranks& ranks, int rank) {
  std::string text(receive_value<std::size_t>(ranks, rank), '\0');
  ranks.receive(rank, std::as_writable_bytes(std::span(text)));
  return text;
}

/// Calls `visit` with each member that `merge` reads and that is plain data.
template <class Report, class Visitor>
void visit_figures(Report& report, const Visitor& visit) {
  std::apply([&](auto&... figures) { (visit(figures), ...); },
             std::tie(report.samples, report.iterations, report.error_bound, report.residual, report.newton,
                      report.findings, report.total_load, report.total_reaction));
}

void send_report(Ranks& ranks, const SolveReport& report) {
  visit_figures(report, [&](const auto& figure) { send_value(ranks, figure); });
  send_value(ranks, report.failed_samples.size());
  for (const FailedSample& failed : report.failed_samples) {
    send_value(ranks, failed.sample);
    send_text(ranks, failed.cause);
  }
}

SolveReport receive_report(Ranks& ranks, int rank) {
  SolveReport report;
  visit_figures(report, [&]<class Figure>(Figure& figure) { figure = receive_value<Figure>(ranks, rank); });
  report.failed_samples.resize(receive_value<std::size_t>(ranks, rank));
  for (FailedSample& failed : report.failed_samples) {
    failed.sample = receive_value<Index>(ranks, rank);
    failed.cause = receive_text(ranks, rank);
  }
  return report;
}

}  // namespace

void keep_samples(Case& problem, const SampleNumbers& kept, Index count) {
  problem.numbers = {problem.numbers[kept.first], problem.numbers.stride * kept.stride};
  for (const CaseField& named : case_fields) {
    SampleField& field = problem.*named.member;
    if (!field.varies()) continue;
    field = {count, field.size(),
             [kept, all = field](Index sample, std::span<double> values) { all.read(kept[sample], values); }};
  }
}

SolveReport share_samples(Case problem, Ranks& ranks, ResultSink& results, const Observer& observer,
                          SampleCommand command) {
  const Stopwatch clock;
  const Index samples = problem.samples();
  if (ranks.rank() >= samples) return {};
  keep_samples(problem, {ranks.rank(), ranks.count()}, divide_up<Index>(samples - ranks.rank(), ranks.count()));

  std::set<std::string> said;
  std::string unsaid;  // The warnings for rank 0, with a zero byte after each.
  const auto warn = [&](const std::string& line) {
    if (!ranks.leads()) unsaid += line + '\0';
    if (said.insert(line).second) observer.warn(line);
  };
  SampleRelay relay(ranks, samples, results, observer);
  SolveReport report = command(std::move(problem), relay,
                               {.warning = warn, .stop_requested = observer.stop_requested, .note = observer.note});

  relay.skip_to(samples);

  if (!ranks.leads()) {
    send_report(ranks, report);
    send_text(ranks, unsaid);
    return report;
  }
  for (int rank = 1; rank < std::min<Index>(ranks.count(), samples); ++rank) {
    merge(report, receive_report(ranks, rank));
    const std::string lines = receive_text(ranks, rank);
    for (std::size_t at = 0; at < lines.size(); at = lines.find('\0', at) + 1) warn(lines.c_str() + at);
  }
  report.seconds = clock.seconds();
  return report;
}

}  // namespace fempinn::detail
