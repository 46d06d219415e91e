#pragma once

#include <fempinn/autodiff/engine.hpp>
#include <fempinn/autodiff/schedule.hpp>
#include <fempinn/autodiff/storage.hpp>

namespace fempinn::detail {

/// Fuses a recording and has the back end prepare a kernel for each thing that is left to compute.
Schedule lower(std::string name, const Recording& recording, const Storage& storage, const EngineOptions& options);

}  // namespace fempinn::detail
