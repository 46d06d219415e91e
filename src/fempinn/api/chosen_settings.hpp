// Settings that a user gave to one command, as against those that came with the case.
#pragma once

#include <fempinn/case/case.hpp>
#include <fempinn/case/report.hpp>

namespace fempinn::detail {

/// Names and texts, as Settings::set takes them.
using ChosenSettings = std::span<const std::pair<std::string, std::string>>;

/// Gives the settings to a case for `predict`. It refuses one that contradicts the model, which `model_name` names.
/// Both then have the precision that was chosen, or else the model's.
void choose_for_prediction(ChosenSettings chosen, Model& model, const std::string& model_name, Case& problem);

/// Warns of the settings that have no effect on `command`, which is "solve" or "predict".
void warn_of_idle_settings(ChosenSettings chosen, std::string_view command, const Observer& observer);

}  // namespace fempinn::detail
