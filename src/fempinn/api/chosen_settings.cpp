#include <fempinn/api/chosen_settings.hpp>

#include <algorithm>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/spelling.hpp>

namespace fempinn::detail {
namespace {

bool is_in_group(const std::string& name, SettingGroup group) {
  const std::vector<SettingDescription> all = describe_settings();
  return std::any_of(all.begin(), all.end(), [&](const SettingDescription& setting) {
    return setting.group == group && setting.name == canonical_name(name);
  });
}

}  // namespace

void choose_for_prediction(ChosenSettings chosen, Model& model, const std::string& model_name, Case& problem) {
  const auto trained = model.settings.chosen();
  problem.settings.precision = model.settings.precision;
  for (const auto& [name, text] : chosen) {
    problem.settings.set(name, text);
    const bool fixes_elements = !model.arrays.contains(any_mesh_array);
    if (!is_in_group(name, SettingGroup::network) && !(fixes_elements && is_in_group(name, SettingGroup::element)))
      continue;
    Settings asked = model.settings;
    asked.set(name, text);
    // A model that was trained without the setting has kept touching faces separate.
    if (!model.settings.touching && asked.touching == Touching::separate) continue;
    if (asked.chosen() == trained) continue;
    const std::string key = canonical_name(name);
    const auto own = std::find_if(trained.begin(), trained.end(), [&](const auto& pair) { return pair.first == key; });
    refuse("{} {} contradicts the model in {}, which was trained with {}", key, text, model_name,
           own == trained.end() ? "no such setting" : key + " " + own->second);
  }
  model.settings.precision = problem.settings.precision;
}

void warn_of_idle_settings(ChosenSettings chosen, std::string_view command, const Observer& observer) {
  for (const auto& [name, text] : chosen) {
    const bool is_idle =
        is_in_group(name, SettingGroup::training) || (command == "solve" && is_in_group(name, SettingGroup::network));
    const bool says_so = canonical_name(name) == "network" && canonical_name(text) == "off";
    if (is_idle && !says_so && canonical_name(name) != "seed")
      observer.warn(fmt::format("{} has no effect on {}", name, command));
  }
}

}  // namespace fempinn::detail
