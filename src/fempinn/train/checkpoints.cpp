#include <fempinn/train/checkpoints.hpp>

#include <map>

#include <fempinn/core/fail.hpp>

namespace fempinn::detail {
namespace {

using SettingTexts = std::map<std::string, std::string>;

/// `seed` and `precision` always have a value, so one that was left out cannot be told from one that was asked for.
SettingTexts texts_of(const Settings& settings) {
  SettingTexts texts{{"seed", std::to_string(settings.seed)}, {"precision", name_of(settings.precision)}};
  for (auto& [name, text] : settings.chosen()) texts[name] = std::move(text);
  return texts;
}

bool is_limit(const std::string& name) { return name == "steps" || name == "time_limit"; }

bool defines_the_run(const SettingDescription& setting) {
  if (setting.group == SettingGroup::resources) return setting.name == "precision";
  return !is_limit(setting.name) && setting.name != "checkpoint_every" && setting.name != "fields";
}

void check_same_settings(const std::string& file, const Resumption& earlier, const Settings& settings) {
  SettingTexts before = texts_of(earlier.record.settings);
  SettingTexts now = texts_of(settings);
  const auto shown = [](const std::string& text) { return text.empty() ? "not set" : text; };
  for (const SettingDescription& setting : describe_settings()) {
    const std::string& name = setting.name;
    if (!defines_the_run(setting) || before[name] == now[name]) continue;
    if (name == "touching" && before[name].empty() && settings.touching == Touching::separate) continue;
    const bool is_gentler = name == "learning_rate" && settings.learning_rate < earlier.record.settings.learning_rate;
    if (is_gentler && earlier.has_diverged) continue;
    refuse("{} cannot be resumed: {} was {}, and is now {}. Change it back, or start afresh without --resume", file,
           name, shown(before[name]), shown(now[name]));
  }
}

std::string limits_text(const Settings& settings) {
  const std::string steps = settings.steps ? fmt::format("{} steps", *settings.steps) : "";
  const std::string seconds = settings.time_limit ? fmt::format("{} s", *settings.time_limit) : "";
  return steps + (steps.empty() || seconds.empty() ? "" : " or ") + seconds;
}

void check_limits(const std::string& file, const Resumption& earlier, const Settings& settings,
                  const Observer& observer) {
  const Settings& before = earlier.record.settings;
  if (have_same_limits(settings, before)) return;
  const Milestone& done = earlier.milestone;
  if (settings.steps.value_or(done.steps) < done.steps || settings.time_limit.value_or(done.seconds) < done.seconds) {
    refuse("{} cannot be resumed for {}: it has done {} steps in {:.3g} s, and the limits count those too", file,
           limits_text(settings), done.steps, done.seconds);
  }
  observer.warn(fmt::format("the run was for {}, and is now for {}: from step {} on it follows the new schedule",
                            limits_text(before), limits_text(settings), done.steps + 1));
}

}  // namespace

void adopt_settings(const Resumption& earlier, Settings& settings) {
  const SettingTexts given = texts_of(settings);
  const SettingTexts before = texts_of(earlier.record.settings);
  const bool has_limit = settings.steps || settings.time_limit;
  for (const SettingDescription& setting : describe_settings()) {
    const std::string& name = setting.name;
    const bool is_of_the_machine = setting.group == SettingGroup::resources && name != "workspace";
    if (is_of_the_machine || given.contains(name) || !before.contains(name) || (is_limit(name) && has_limit)) continue;
    settings.set(name, before.at(name));
  }
}

void check_resumable(const Checkpoints& checkpoints, const RunRecord& record, const Observer& observer) {
  const Resumption& earlier = *checkpoints.resumption();
  const RunRecord& before = earlier.record;
  check_same_settings(checkpoints.name(), earlier, record.settings);
  check_limits(checkpoints.name(), earlier, record.settings, observer);
  const auto compare = [&](const char* name, const auto& old, const auto& now) {
    if (old == now) return;
    observer.warn(
        fmt::format("{} was {}, and is now {}, so the run goes on the same only to rounding", name, old, now));
  };
  const auto cap = [](const Settings& settings) {
    return settings.workspace ? std::to_string(*settings.workspace) : "not capped";
  };
  compare("the device", before.device, record.device);
  compare("the number of ranks", before.ranks, record.ranks);
  compare("the workspace", cap(before.settings), cap(record.settings));
  if (record.device == "cuda") compare("tf32", before.settings.tf32, record.settings.tf32);
}

void stop_if_requested(const Observer& observer) {
  if (observer.stop_requested && observer.stop_requested()) fail(Failure::stopped, "stopped on request");
}

}  // namespace fempinn::detail
