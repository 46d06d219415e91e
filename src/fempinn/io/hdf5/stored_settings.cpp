#include <fempinn/io/hdf5/stored_settings.hpp>

#include <charconv>
#include <set>

#include <fempinn/case/setting_ranges.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/spelling.hpp>
#include <fempinn/io/hdf5/case_group.hpp>

namespace fempinn::detail {

Settings read_stored_settings(const Hdf5Object& group) {
  if (!group.is_group()) refuse("{} must be a group, with an attribute for each setting", group.place());
  Settings settings;
  std::set<std::string> seen;
  for (const CaseEntry& entry : case_entries(group)) {
    if (!seen.insert(canonical_name(entry.name)).second) refuse("{} is given twice", entry.object.place());
    const std::string text = entry.object.text();
    try {
      settings.set(entry.name, text);
    } catch (const Error& error) {
      refuse("{}: {}", group.place(), error.what());
    }
  }
  return settings;
}

void write_stored_settings(const Hdf5Object& group, const Settings& settings) {
  check_ranges(settings);
  for (const auto& [name, text] : settings.chosen()) {
    const auto parses_as = [first = text.data(), last = text.data() + text.size()](auto& number) {
      const std::from_chars_result result = std::from_chars(first, last, number);
      return result.ec == std::errc() && result.ptr == last;
    };
    std::int64_t whole = 0;
    double real = 0;
    if (parses_as(whole)) {
      group.set_attribute(name, &whole);
    } else if (parses_as(real) && fmt::format("{}", real) == text) {
      group.set_attribute(name, &real);
    } else {
      group.set_attribute(name, text);
    }
  }
}

}  // namespace fempinn::detail
