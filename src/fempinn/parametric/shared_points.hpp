#pragma once

#include <fempinn/parametric/answerer.hpp>

namespace fempinn::detail {

/// Each rank answers a run of the points, and rank 0 gets them all. The others get only their own.
Answers answer_among_ranks(Answerer& answerer, PointRows points, Ranks& ranks, const Observer& observer);

}  // namespace fempinn::detail
