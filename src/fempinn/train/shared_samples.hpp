#pragma once

#include <fempinn/core/function_ref.hpp>
#include <fempinn/train/case.hpp>
#include <fempinn/train/ranks.hpp>
#include <fempinn/train/report.hpp>

namespace fempinn::detail {

using SampleCommand = FunctionRef<SolveReport(Case share, ResultSink& results, const Observer& observer)>;

/// Has each of K ranks apply `command` to every Kth sample. Rank 0 takes the others' fields in turn with its own, so
/// its `results` get all samples in order and no rank holds more than a batch. Its report and warnings are for all.
SolveReport share_samples(Case problem, Ranks& ranks, ResultSink& results, const Observer& observer,
                          SampleCommand command);

}  // namespace fempinn::detail
