#include <fempinn/host/process.hpp>

#include <algorithm>

#include <malloc.h>

#include <fempinn/core/limits.hpp>
#include <fempinn/core/process_memory.hpp>
#include <fempinn/core/thread_pool.hpp>
#include <fempinn/io/kept_files.hpp>
#include <fempinn/io/staged_file.hpp>
#include <fempinn/solve/budget.hpp>

namespace fempinn::host {

void own_process() {
  detail::MemoryBudget::count_from_launch();
  // The heap of each further thread would reserve 64 MiB of addresses, which no plan counts.
  if (detail::has_address_limit()) mallopt(M_ARENA_MAX, 1);
}

void share_machine(int processes) {
  detail::MemoryBudget::take_only({.host_bytes = detail::free_machine_bytes() / std::max(processes, 1)});
}

int usable_cores() { return detail::usable_cores(); }
std::size_t peak_resident_bytes() { return detail::peak_resident_bytes(); }
void require_memory(double bytes, const std::string& what) { detail::require_memory(bytes, what); }

void check_output(const std::filesystem::path& output, std::span<const std::string> inputs) {
  detail::check_distinct(output, inputs);
}

void write_file(const std::filesystem::path& output, const std::function<void(std::ostream&)>& write,
                const Observer& observer) {
  detail::write_staged(output, write, observer);
}

void make_way_for(const std::filesystem::path& output, const Observer& observer) {
  if (detail::is_worth_keeping(output)) detail::StagedFile(output).commit(observer);
}

void discard_unfinished_files() { detail::discard_staged_files(); }

}  // namespace fempinn::host
