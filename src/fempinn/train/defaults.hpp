#pragma once

#include <fempinn/case/case.hpp>
#include <fempinn/case/report.hpp>

namespace fempinn::detail {

/// The case's settings for a training run, with every one that its formulation uses filled in (`steps` stays empty in a
/// run that only has a time limit). It refuses those that cannot be met, and warns of those that would do nothing.
Settings with_defaults(const Case& problem, const Observer& observer);

/// The samples that are trained on are the first so many.
inline Index training_samples(const Case& problem, const Settings& settings) {
  return problem.samples() - settings.held_out.value_or(0);
}

/// The displacement of a slender part is so large beside its strain that rounding it can outweigh every other error.
void raise_precision_if_slender(const Case& problem, Settings& settings, const Observer& observer);

}  // namespace fempinn::detail
