#include <fempinn/train/budget.hpp>

#include <algorithm>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/process_memory.hpp>

namespace fempinn::detail {
namespace {

constexpr std::size_t mebibyte = 1 << 20;
/// For code that has not been paged in yet, the history, and the buffers of HDF5.
constexpr std::size_t host_allowance = 10 * mebibyte;
/// The resident memory of two launches of one command differs a little.
constexpr std::size_t launch_scatter = 3 * mebibyte;

bool counts_from_launch = false;

/// A report holds a copy of the plan, and a deep network's has tens of thousands of tensors.
std::size_t report_bytes(const MemoryPlan& plan) {
  constexpr std::size_t heap_header = 16;
  std::size_t bytes = 0;
  for (const PlannedTensor& tensor : plan.tensors) bytes += sizeof(tensor) + tensor.name.size() + heap_header;
  return bytes;
}

}  // namespace

void MemoryBudget::count_from_launch() { counts_from_launch = true; }

MemoryBudget::MemoryBudget(const Backend& backend, const Case& problem)
    : MemoryBudget(backend, problem.settings.memory, problem.reading_bytes) {}

MemoryBudget::MemoryBudget(const Backend& backend, std::optional<std::size_t> cap, std::size_t reading_bytes)
    : device_(backend.memory()),
      capped_(cap.has_value()),
      limit_(cap.value_or(device_.available_bytes + (device_.is_host ? resident_bytes() : 0))),
      reading_bytes_(reading_bytes),
      earlier_peak_(counts_from_launch ? 0 : peak_resident_bytes()) {}

std::size_t MemoryBudget::host_beside_arena(const MemoryPlan& plan) const {
  release_free_heap();
  const std::size_t heap =
      resident_bytes() + plan.setup_bytes + plan.program_bytes + report_bytes(plan) + reading_bytes_;
  return heap + heap / 50 + device_.host_overhead_bytes + host_allowance;  // 2% for gaps in the heap.
}

std::size_t MemoryBudget::host_peak(const MemoryPlan& plan) const {
  // A program that uses the library may have had a higher peak of its own long before; that is not ours to budget.
  const std::size_t so_far = peak_resident_bytes();
  return std::max(so_far > earlier_peak_ ? so_far : 0,
                  host_beside_arena(plan) + (device_.is_host ? plan.arena_bytes : 0));
}

std::size_t MemoryBudget::peak(const MemoryPlan& plan) const {
  return device_.is_host ? host_peak(plan) : plan.arena_bytes + device_.overhead_bytes;
}

std::size_t MemoryBudget::room_for_arena(const MemoryPlan& plan) const {
  // Fitting again leaves a little more on the host's heap.
  const std::size_t beside = device_.is_host ? host_beside_arena(plan) + mebibyte : device_.overhead_bytes;
  return limit_ - std::min(limit_, beside);
}

MemoryPlan MemoryBudget::fit_factor(const std::string& name, MemoryPlan plan,
                                    FunctionRef<MemoryPlan(std::size_t factor_bytes)> replan) const {
  for (const std::size_t factor_bytes : {limit_ / 8, std::size_t{0}}) {
    if (fits(plan)) return plan;
    plan = replan(factor_bytes);
  }
  if (!fits(plan)) reject(name, plan);
  return plan;
}

void MemoryBudget::reject(const std::string& name, const MemoryPlan& plan, std::size_t least) const {
  std::string list;
  for (const PlannedTensor& tensor : plan.largest(listed_tensors)) {
    list += fmt::format("\n  {:>10}  {} {}", bytes_text(tensor.bytes), tensor.name,
                        tensor.role == Role::workspace ? "" : tensor.type.shape.text());
  }
  if (device_.is_host && reading_bytes_ > host_allowance) {
    list += fmt::format("\nReading a sample takes {} beside them; smaller compressed chunks would take less.",
                        bytes_text(reading_bytes_));
  } else if (device_.is_host && least > host_beside_arena(plan) + plan.arena_bytes + launch_scatter) {
    list += "\nReading and planning took more than these will. An HDF5 case is read in less than a text file.";
  }
  const std::size_t needed = least + launch_scatter + least / 200;
  fail(Failure::memory,
       "{} does not fit in {} {}. The smallest budget that would do is --memory {}MiB. The largest tensors:{}", name,
       capped_ ? "the budget of" : "the free memory,", bytes_text(limit_), divide_up(needed, mebibyte), list);
}

}  // namespace fempinn::detail
