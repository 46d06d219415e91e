#include <fempinn/solve/results/reports.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <fempinn/core/wording.hpp>
#include <fempinn/solve/results/survey.hpp>

namespace fempinn::detail {

void merge(SolveReport& total, const SolveReport& more) {
  total.unknowns = std::max(total.unknowns, more.unknowns);
  total.arena_bytes = std::max(total.arena_bytes, more.arena_bytes);
  for (const FailedSample& failed : more.failed_samples) {
    const auto place = std::ranges::upper_bound(total.failed_samples, failed.sample, {}, &FailedSample::sample);
    total.failed_samples.insert(place, failed);
  }
  if (more.samples == 0) return;
  if (total.samples == 0) {
    total.total_load = more.total_load;
    total.total_reaction = more.total_reaction;
  }

  total.samples += more.samples;
  const double weight = static_cast<double>(more.samples) / static_cast<double>(total.samples);
  const auto blend = [&](double mean, double other) { return mean + weight * (other - mean); };
  total.iterations = std::max(total.iterations, more.iterations);
  total.error_bound = std::max(total.error_bound, more.error_bound);
  merge(total.findings, more.findings);
  if (more.residual) total.residual = blend(total.residual.value_or(*more.residual), *more.residual);
  if (!more.newton) return;
  const NewtonReport a = total.newton.value_or(*more.newton), b = *more.newton;
  total.newton = {std::max(a.residual, b.residual), std::max(a.error_estimate, b.error_estimate),
                  std::max(a.load_steps, b.load_steps), blend(a.mean_iterations, b.mean_iterations),
                  blend(a.mean_linear_iterations, b.mean_linear_iterations)};
}

std::string failure_text(std::span<const FailedSample> failed, Index written) {
  constexpr std::size_t most_named = 5;
  std::string text;
  for (const FailedSample& sample : failed.first(std::min(failed.size(), most_named))) {
    text += (text.empty() ? "" : "\n") + sample.cause;
  }
  if (written == 0 && failed.size() <= most_named) return text;
  return fmt::format("{}\n{} failed, and the results hold the other {}", text, counted(std::ssize(failed), "sample"),
                     written);
}

}  // namespace fempinn::detail
