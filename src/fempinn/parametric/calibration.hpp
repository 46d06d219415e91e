#pragma once

#include <fempinn/parametric/answerer.hpp>

namespace fempinn::detail {

/// Does the work of ParametricModel::calibrate.
Calibration calibrate(Answerer& answerer, const std::filesystem::path& measured, const Observer& observer);

}  // namespace fempinn::detail
