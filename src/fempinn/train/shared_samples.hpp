#pragma once

#include <fempinn/case/case.hpp>
#include <fempinn/case/report.hpp>
#include <fempinn/core/function_ref.hpp>
#include <fempinn/core/ranks.hpp>

namespace fempinn::detail {

/// Leaves the case with `count` of its samples: those at the positions that `kept` gives. They keep their numbers.
void keep_samples(Case& problem, const SampleNumbers& kept, Index count);

using SampleCommand = FunctionRef<SolveReport(Case share, ResultSink& results, const Observer& observer)>;

/// Has each of K ranks apply `command` to every Kth sample. Rank 0 takes the others' fields in turn with its own, so
/// its `results` get all samples in order and no rank holds more than a batch. Its report and warnings are for all.
SolveReport share_samples(Case problem, Ranks& ranks, ResultSink& results, const Observer& observer,
                          SampleCommand command);

}  // namespace fempinn::detail
