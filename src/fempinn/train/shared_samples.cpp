#include <fempinn/train/shared_samples.hpp>

#include <algorithm>
#include <array>
#include <set>

#include <fempinn/core/stopwatch.hpp>
#include <fempinn/train/case_fields.hpp>
#include <fempinn/train/results/fields.hpp>
#include <fempinn/train/results/survey.hpp>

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
    if (!ranks_.leads()) {
      send_value(ranks_, result);  // Of its spans, only the sizes mean anything on rank 0.
      for (const auto field : relayed_fields) ranks_.send(std::as_bytes(result.*field));
      return;
    }
    keep(result);
    for (int rank = 1; rank < ranks_.count() && result.sample + rank < samples_; ++rank) keep(receive(rank));
  }

 private:
  SampleResult receive(int rank) {
    auto result = receive_value<SampleResult>(ranks_, rank);
    for (std::size_t k = 0; k < relayed_fields.size(); ++k) {
      buffers_[k].resize((result.*relayed_fields[k]).size());
      ranks_.receive(rank, std::as_writable_bytes(std::span(buffers_[k])));
      result.*relayed_fields[k] = buffers_[k];
    }
    return result;
  }

  void keep(const SampleResult& result) {
    results_.add_sample(result);
    if (observer_.sample_done) observer_.sample_done(result.sample + 1, samples_);
  }

  Ranks& ranks_;
  Index samples_;
  ResultSink& results_;
  const Observer& observer_;
  std::array<std::vector<double>, relayed_fields.size()> buffers_;
};

/// What a report says of a share, as plain data.
struct ShareFigures {
  Index samples;
  int iterations;
  std::optional<double> error_bound, residual;
  std::optional<NewtonReport> newton;
  Findings findings;
  std::size_t warning_bytes;
};

void merge_share(SolveReport& total, const ShareFigures& share) {
  total.samples += share.samples;
  const double weight = static_cast<double>(share.samples) / static_cast<double>(total.samples);
  const auto blend = [&](double mean, double other) { return mean + weight * (other - mean); };
  total.iterations = std::max(total.iterations, share.iterations);
  total.error_bound = std::max(total.error_bound, share.error_bound);
  merge(total.findings, share.findings);
  if (share.residual) total.residual = blend(total.residual.value_or(*share.residual), *share.residual);
  if (!total.newton || !share.newton) return;
  const NewtonReport a = *total.newton, b = *share.newton;
  total.newton = {std::max(a.residual, b.residual), std::max(a.error_estimate, b.error_estimate),
                  std::max(a.load_steps, b.load_steps), blend(a.mean_iterations, b.mean_iterations),
                  blend(a.mean_linear_iterations, b.mean_linear_iterations)};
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

void merge(SolveReport& total, const SolveReport& more) {
  merge_share(total, {more.samples, more.iterations, more.error_bound, more.residual, more.newton, more.findings});
  total.unknowns = std::max(total.unknowns, more.unknowns);
  total.arena_bytes = std::max(total.arena_bytes, more.arena_bytes);
}

SolveReport share_samples(Case problem, Ranks& ranks, ResultSink& results, const Observer& observer,
                          SampleCommand command) {
  const Stopwatch clock;
  const Index samples = problem.samples();
  if (ranks.rank() >= samples) return {};
  keep_samples(problem, {ranks.rank(), ranks.count()}, divide_up<Index>(samples - ranks.rank(), ranks.count()));

  std::set<std::string> said;
  std::string unsaid;  // For rank 0, with a zero after each.
  const auto warn = [&](const std::string& line) {
    if (!ranks.leads()) unsaid += line + '\0';
    if (said.insert(line).second) observer.warn(line);
  };
  SampleRelay relay(ranks, samples, results, observer);
  SolveReport report = command(std::move(problem), relay,
                               {.warning = warn, .stop_requested = observer.stop_requested, .note = observer.note});

  if (!ranks.leads()) {
    send_value(ranks, ShareFigures{report.samples, report.iterations, report.error_bound, report.residual,
                                   report.newton, report.findings, unsaid.size()});
    ranks.send(std::as_bytes(std::span(unsaid)));
    return report;
  }
  for (int rank = 1; rank < std::min<Index>(ranks.count(), samples); ++rank) {
    const auto share = receive_value<ShareFigures>(ranks, rank);
    merge_share(report, share);
    std::string lines(share.warning_bytes, '\0');
    ranks.receive(rank, std::as_writable_bytes(std::span(lines)));
    for (std::size_t at = 0; at < lines.size(); at = lines.find('\0', at) + 1) warn(lines.c_str() + at);
  }
  report.seconds = clock.seconds();
  return report;
}

}  // namespace fempinn::detail
