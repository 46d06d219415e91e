#pragma once

#include <cstddef>
#include <string>

namespace fempinn::detail {

/// This process's resident memory now, and the most it has been. Neither call allocates.
std::size_t resident_bytes();
std::size_t peak_resident_bytes();

/// As "812 B", "14.2 MiB" or "1.07 GiB".
std::string bytes_text(std::size_t bytes);

/// What the processes of this machine, or of its container, could still take between them.
std::size_t free_machine_bytes();
/// What this process could still map under `ulimit -v` and `ulimit -d`, and whether either is set.
std::size_t free_address_bytes();
bool has_address_limit();
/// What this process could still take: the smaller of `free_machine_bytes` and `free_address_bytes`.
std::size_t available_host_bytes();

/// Hands the heap's free pages back to the system, so that set-up leaves nothing resident behind it.
void release_free_heap();

}  // namespace fempinn::detail
