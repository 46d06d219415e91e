#include <fempinn/io/hdf5/case_group.hpp>

#include <algorithm>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/spelling.hpp>

namespace fempinn::detail {

std::vector<CaseEntry> case_entries(const Hdf5Object& object) {
  const auto is_bookkeeping = [](const std::string& name) {
    return name.starts_with('#') || name.starts_with("MATLAB_") || name.starts_with("Python.") || name == "H5PATH" ||
           name == "CLASS" || name == "TITLE" || name == "VERSION";
  };
  std::vector<CaseEntry> entries;
  for (const std::string& name : object.attribute_names()) {
    if (!is_bookkeeping(name)) entries.push_back({name, object.attribute(name).value(), true});
  }
  if (!object.is_group()) return entries;
  for (const std::string& name : object.member_names()) {
    if (is_bookkeeping(name)) continue;
    const Hdf5Object member = object.member(name);
    if (!member.attribute("MATLAB_empty")) entries.push_back({name, member, false});
  }
  return entries;
}

CaseGroup::CaseGroup(const Hdf5Object& group, const Layout& layout, std::vector<std::string>& notes) : group_(group) {
  if (!layout.members.empty() && !group.is_group()) {
    refuse("{} must be a group that holds {}", group.place(), join(layout.members));
  }
  std::vector<std::string> known = layout.members;
  known.insert(known.end(), layout.attributes.begin(), layout.attributes.end());

  std::vector<CaseEntry> unknown;
  for (CaseEntry& entry : case_entries(group)) {
    const std::string name = canonical_name(entry.name);
    const auto is_among = [&](const auto& names) { return std::find(names.begin(), names.end(), name) != names.end(); };
    if (!is_among(known) && !is_among(layout.labels)) {
      unknown.push_back(std::move(entry));
    } else if (!found_.emplace(name, entry.object).second) {
      refuse("{} repeats {}", entry.object.place(), found_.at(name).path());
    }
  }

  for (const CaseEntry& entry : unknown) {
    const std::string meant = nearest_name(entry.name, entry.is_attribute ? layout.attributes : known);
    if (!meant.empty() && !found_.contains(meant)) {
      refuse("{} is not part of a case; did you mean '{}'? There is no {}/{}", entry.object.place(), meant,
             group.path(), meant);
    }
    if (entry.is_attribute) continue;  // Units and titles are the user's own business.
    if (layout.closed) refuse("{} is not part of a case; expected one of {}", entry.object.place(), join(known));
    notes.push_back(entry.object.path() + " is not part of a case, and is not used");
  }
}

std::optional<Hdf5Object> CaseGroup::find(const std::string& name) const {
  const auto entry = found_.find(name);
  return entry == found_.end() ? std::nullopt : std::optional(entry->second);
}

Hdf5Object CaseGroup::require(const std::string& name) const {
  const auto entry = found_.find(name);
  if (entry == found_.end()) refuse("{}{}/{} is missing", group_.place(), group_.path().empty() ? ": " : "", name);
  return entry->second;
}

}  // namespace fempinn::detail
