// From the settings to an open back end.
#pragma once

#include <memory>
#include <string>

#include <fempinn/autodiff/backend.hpp>
#include <fempinn/train/report.hpp>
#include <fempinn/train/settings.hpp>

namespace fempinn {

/// A back end for planning may stand for a GPU that is not there, and then runs nothing.
enum class Purpose { planning, running };

/// `auto` takes a GPU that works, and otherwise the CPU, with a warning that says why. `cuda` without one fails with
/// Failure::device, except for planning, which then goes by an H100. Planning goes by settings.device_description
/// wherever one is given. Before a GPU runs anything, one small training step on it is checked against the CPU.
std::shared_ptr<Backend> open_backend(const Settings& settings, Purpose purpose, const Observer& observer = {});

/// This machine's GPU, as the JSON text of a file for Settings::device_description.
std::string describe_device();

}  // namespace fempinn
