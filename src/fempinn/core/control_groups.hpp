// The limits that a container or a scheduler sets through Linux's control groups, of either version. A process is held
// to those of its own group and of every group above it.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace fempinn::detail {

struct ControlGroups {
  std::filesystem::path membership = "/proc/self/cgroup";
  std::filesystem::path mount = "/sys/fs/cgroup";

  /// The least room that any limit leaves, beside the memory that cannot be reclaimed.
  std::optional<std::size_t> memory_room() const;
  /// The smallest quota of processor time, rounded up to whole cores.
  std::optional<int> cores() const;
};

}  // namespace fempinn::detail
