// The process that the library runs in, and the files that it writes.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <span>
#include <string>

#include <fempinn/case/report.hpp>

namespace fempinn::host {

/// The first call of a process that does nothing but one command. All that it takes then counts in the budget.
void own_process();
/// Leaves this process its part of the free memory of a machine on which so many work apart.
void share_machine(int processes);

/// The cores that this process may use, within its affinity mask and its container's quota.
int usable_cores();
std::size_t peak_resident_bytes();
/// Fails with Failure::memory if so many bytes are not free. `what` starts the message.
void require_memory(double bytes, const std::string& what);

/// Refuses an output that is one of the inputs, by any spelling or link.
void check_output(const std::filesystem::path& output, std::span<const std::string> inputs);
/// Writes a file as the library writes its own. It appears only once it is complete, and an earlier model or case of
/// that name is kept.
void write_file(const std::filesystem::path& output, const std::function<void(std::ostream&)>& write,
                const Observer& observer = {});
/// Keeps an earlier model or case under a numbered name, before the caller writes `output` in place.
void make_way_for(const std::filesystem::path& output, const Observer& observer = {});
/// Removes the files that are not yet complete. A signal handler may call it before the process exits.
void discard_unfinished_files();

}  // namespace fempinn::host
