#pragma once

#include <fempinn/parametric/reduced_model.hpp>

namespace fempinn::detail {

std::unique_ptr<ReducedModel> train_sampled_model(const Problem& problem, const ReductionContext& given,
                                                  ReductionReport& report);

}  // namespace fempinn::detail
