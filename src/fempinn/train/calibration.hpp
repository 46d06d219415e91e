#pragma once

#include <fempinn/train/checkpoints.hpp>

namespace fempinn::detail {

/// The model that a run starts from: its settings with their defaults, and all its arrays but the weights. Finding
/// those reads every sample, so rank 0 does it for all. A checkpoint that the settings do not suit is refused first.
Model untrained_model(const Case& problem, const Backend& backend, const Observer& observer, const RunContext& context);

}  // namespace fempinn::detail
