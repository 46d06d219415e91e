#include <fempinn/core/control_groups.hpp>

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

#include <fempinn/core/shape.hpp>

namespace fempinn::detail {
namespace {

/// A container may see its own group at the mount, and so lack the first steps of the group's path.
void add_group_folders(const std::filesystem::path& mount, const std::filesystem::path& group,
                       std::vector<std::filesystem::path>& folders) {
  folders.push_back(mount);
  std::filesystem::path folder = mount;
  for (const std::filesystem::path& step : group.relative_path()) {
    if (std::error_code absent; step != ".." && is_directory(folder / step, absent)) folders.push_back(folder /= step);
  }
}

/// The folders of all groups that hold this process and that `controller` may limit.
std::vector<std::filesystem::path> group_folders(const ControlGroups& groups, const std::string& controller) {
  std::vector<std::filesystem::path> folders;
  std::ifstream lines(groups.membership);
  // A line is as "4:cpu,cpuacct:/job/step" in version 1, and "0::/job/step" in version 2.
  for (std::string line; std::getline(lines, line);) {
    const std::size_t first = line.find(':') + 1, last = line.find(':', first);
    if (last == std::string::npos) continue;
    const std::string controllers = line.substr(first, last - first);
    if (controllers.empty()) {
      add_group_folders(groups.mount, line.substr(last + 1), folders);
    } else if (("," + controllers + ",").find("," + controller + ",") != std::string::npos) {
      add_group_folders(groups.mount / controller, line.substr(last + 1), folders);
    }
  }
  return folders;
}

/// The memory of a group's processes that the kernel cannot take back by dropping cached files.
Index unreclaimable_bytes(const std::filesystem::path& folder) {
  std::ifstream lines(folder / "memory.stat");
  Index total = 0, bytes = 0;
  for (std::string name; lines >> name >> bytes;) {
    if (name == "anon" || name == "shmem" || name == "total_rss") total += bytes;
  }
  return total;
}

}  // namespace

std::optional<std::size_t> ControlGroups::memory_room() const {
  std::optional<std::size_t> least;
  for (const std::filesystem::path& folder : group_folders(*this, "memory")) {
    for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      Index limit = 0;
      if (!(std::ifstream(folder / name) >> limit)) continue;
      const auto room = static_cast<std::size_t>(std::max<Index>(limit - unreclaimable_bytes(folder), 0));
      least = std::min(least.value_or(room), room);
    }
  }
  return least;
}

std::optional<int> ControlGroups::cores() const {
  std::optional<int> least;
  for (const std::filesystem::path& folder : group_folders(*this, "cpu")) {
    Index quota = 0, period = 0;
    if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
      std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
      std::ifstream(folder / "cpu.cfs_period_us") >> period;
    }
    if (quota <= 0 || period <= 0) continue;
    const auto cores = static_cast<int>(divide_up(quota, period));
    least = std::min(least.value_or(cores), cores);
  }
  return least;
}

}  // namespace fempinn::detail
