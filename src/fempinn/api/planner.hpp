#pragma once

#include <fempinn/api/device.hpp>

namespace fempinn::detail {

/// A back end for planning, which may stand for a GPU that is not there, and then runs nothing. That GPU is the one of
/// settings.device_description wherever one is given, and an H100 for Device::cuda on a machine that has none.
std::shared_ptr<Backend> open_planner(const Settings& settings, const Observer& observer = {});

}  // namespace fempinn::detail
