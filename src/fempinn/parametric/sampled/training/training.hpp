#pragma once

#include <fempinn/parametric/reduced_model.hpp>

namespace fempinn::detail {

std::unique_ptr<ReducedModel> train_sampled_model(const Problem& problem, const Observer& observer,
                                                  ReductionReport& report);

}  // namespace fempinn::detail
