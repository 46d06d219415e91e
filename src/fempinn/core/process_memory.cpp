#include <fempinn/core/process_memory.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <limits>

#include <fempinn/core/control_groups.hpp>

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

constexpr std::size_t no_limit = std::numeric_limits<std::size_t>::max();

/// `key` is the line of /proc/self/status that counts what the limit holds.
std::size_t room_under_limit(decltype(RLIMIT_AS) resource, const char* key) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return no_limit;
  return limit.rlim_cur - std::min<std::size_t>(limit.rlim_cur, 1024 * kernel_figure("/proc/self/status", key));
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

std::size_t free_machine_bytes() {
  return std::min(1024 * kernel_figure("/proc/meminfo", "MemAvailable:"),
                  ControlGroups().memory_room().value_or(no_limit));
}

std::size_t free_address_bytes() {
  return std::min(room_under_limit(RLIMIT_AS, "VmSize:"), room_under_limit(RLIMIT_DATA, "VmData:"));
}

bool has_address_limit() { return free_address_bytes() != no_limit; }

std::size_t available_host_bytes() { return std::min(free_machine_bytes(), free_address_bytes()); }

void release_free_heap() { malloc_trim(0); }

}  // namespace fempinn::detail
