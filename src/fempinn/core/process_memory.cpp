#include <fempinn/core/process_memory.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <limits>

namespace fempinn::detail {
namespace {

/// The number after `key` in a small file of the kernel's, or 0.
std::size_t kernel_figure(const char* path, const char* key) {
  std::array<char, 4096> text{};
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  const bool was_read = read(file, text.data(), text.size() - 1) > 0;
  close(file);
  const char* found = was_read ? std::strstr(text.data(), key) : nullptr;
  return found ? std::strtoull(found + std::strlen(key), nullptr, 10) : 0;
}

struct CgroupFiles {
  const char* mount;
  const char* marker;  // What precedes the group's path in /proc/self/cgroup.
  const char* limit;
  const char* held;  // The line of memory.stat for what cannot be reclaimed.
};

/// The least room under a limit of this process's control group or of any group above it.
std::size_t cgroup_room(const CgroupFiles& files) {
  std::size_t room = std::numeric_limits<std::size_t>::max();
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::size_t marker = line.find(files.marker);
    if (marker == std::string::npos) continue;
    for (std::filesystem::path group = line.substr(marker + std::strlen(files.marker));; group = group.parent_path()) {
      const std::filesystem::path folder = files.mount / group;
      if (const std::size_t limit = kernel_figure((folder / files.limit).c_str(), "")) {
        room = std::min(room, limit - std::min(limit, kernel_figure((folder / "memory.stat").c_str(), files.held)));
      }
      if (group.empty()) break;
    }
  }
  return room;
}

}  // namespace

std::size_t resident_bytes() { return 1024 * kernel_figure("/proc/self/status", "VmRSS:"); }

std::size_t peak_resident_bytes() { return 1024 * kernel_figure("/proc/self/status", "VmHWM:"); }

std::string bytes_text(std::size_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB"};
  double value = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; value >= 1024 && unit + 1 < units.size(); ++unit) value /= 1024;
  return fmt::format("{:.{}f} {}", value, value < 10 ? 2 : 1, units[unit]);
}

std::size_t available_host_bytes() {
  return std::min({1024 * kernel_figure("/proc/meminfo", "MemAvailable:"),
                   cgroup_room({"/sys/fs/cgroup", "0::/", "memory.max", "anon "}),
                   cgroup_room({"/sys/fs/cgroup/memory", ":memory:/", "memory.limit_in_bytes", "total_rss "})});
}

void release_free_heap() { malloc_trim(0); }

}  // namespace fempinn::detail
