// Opens the back end that the settings ask for.
#pragma once

#include <memory>
#include <string>

#include <fempinn/api/resources.hpp>
#include <fempinn/autodiff/backend.hpp>
#include <fempinn/case/report.hpp>
#include <fempinn/case/settings.hpp>

namespace fempinn {

/// Goes by the settings `device`, `threads` and `tf32`. Device::automatic takes a GPU that works, and otherwise the
/// CPU, with a warning only if there is a GPU that does not. Device::cuda without one fails with Failure::device.
/// Before a GPU runs anything, one small training step on it is checked against the CPU.
std::shared_ptr<Backend> open_backend(const Settings& settings = {}, const Observer& observer = {},
                                      const Resources& resources = {});

/// Bounds the whole process's peak resident memory, or for a GPU the device's, if this plan is bound now.
std::size_t predicted_peak_bytes(const Backend& backend, const MemoryPlan& plan);

/// This machine's GPU, as the JSON text of a file for Settings::device_description.
std::string describe_device();

}  // namespace fempinn
