#include <fempinn/solve/budget.hpp>

#include <algorithm>

#include <fempinn/case/result_fields.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/process_memory.hpp>

namespace fempinn::detail {
namespace {

constexpr std::size_t mebibyte = 1 << 20;
/// Room for code that has not been paged in yet, the history, and the buffers of HDF5.
constexpr std::size_t host_allowance = 10 * mebibyte;
/// The resident memory of two launches of one command differs a little.
constexpr std::size_t launch_scatter = 3 * mebibyte;
/// What malloc adds to each block.
constexpr std::size_t heap_header = 16;

bool counts_from_launch = false;
MemoryBudget::Share process_share;

/// The resident memory that this process could come to, if `available` bytes are free.
std::size_t reachable_host_bytes(std::size_t available) {
  return std::min(available, process_share.host_bytes) + resident_bytes();
}

std::size_t default_limit(const DeviceMemory& device) {
  return device.is_host ? reachable_host_bytes(device.available_bytes)
                        : std::min(device.available_bytes, process_share.device_bytes);
}

/// The value for --memory that would hold a peak of `least` in another launch too.
std::size_t sufficient_mebibytes(std::size_t least) {
  return divide_up(least + launch_scatter + least / 200, mebibyte);
}

std::size_t kept_sample_bytes(const Case& problem) {
  const bool has_only_stress = !problem.young || problem.settings.formulation == Formulation::equilibrium;
  const Index nodes = problem.mesh.node_count() - problem.nodes_added;
  const Index elements = problem.mesh.element_count() + problem.elements_left_out;
  std::size_t bytes = 3 * sizeof(OwnedSample);  // While a list grows, it has its old array and one twice as long.
  for (const ResultField& field : result_fields) {
    const bool follows_from_stress = field.view == &SampleResult::stress || field.view == &SampleResult::von_mises ||
                                     field.view == &SampleResult::internal_force;
    if (!is_wanted(problem.settings, field.name) || (has_only_stress && !follows_from_stress)) continue;
    bytes += sizeof(double) * field.shape(nodes, elements).size() + heap_header;
  }
  return bytes;
}

std::string results_advice(std::size_t result_bytes) {
  return fmt::format(
      "The results take {} in memory. Ask for fewer samples or fields, or use the command, which writes them to a file "
      "as they come.",
      bytes_text(result_bytes));
}

/// A report holds a copy of the plan, and a deep network's has tens of thousands of tensors.
std::size_t report_bytes(const MemoryPlan& plan) {
  std::size_t bytes = 0;
  for (const PlannedTensor& tensor : plan.tensors) bytes += sizeof(tensor) + tensor.name.size() + heap_header;
  return bytes;
}

}  // namespace

void MemoryBudget::count_from_launch() { counts_from_launch = true; }

void MemoryBudget::take_only(const Share& share) { process_share = share; }

MemoryBudget::MemoryBudget(const Backend& backend, const Case& problem)
    : MemoryBudget(backend, problem.settings.memory, problem.reading_bytes) {}

MemoryBudget::MemoryBudget(const Backend& backend, const Case& problem, ResultSink& results)
    : MemoryBudget(backend, problem) {
  count_results(problem, problem.samples(), results);
}

MemoryBudget::MemoryBudget(const Backend& backend, std::optional<std::size_t> cap, std::size_t reading_bytes)
    : device_(backend.memory()),
      capped_(cap.has_value()),
      limit_(cap.value_or(default_limit(device_))),
      host_limit_(device_.is_host ? limit_
                                  : std::min(cap.value_or(unlimited), reachable_host_bytes(available_host_bytes()))),
      reading_bytes_(reading_bytes),
      earlier_peak_(counts_from_launch ? 0 : peak_resident_bytes()) {}

void MemoryBudget::count_results(const Case& problem, Index samples, ResultSink& results) {
  result_bytes_ = results.will_keep(samples) ? samples * kept_sample_bytes(problem) : 0;
}

std::size_t MemoryBudget::host_beside_arena(const MemoryPlan& plan) const {
  release_free_heap();
  const std::size_t heap =
      resident_bytes() + plan.setup_bytes + plan.program_bytes + report_bytes(plan) + reading_bytes_ + result_bytes_;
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

bool MemoryBudget::fits(const MemoryPlan& plan) const {
  return peak(plan) <= limit_ && (device_.is_host || host_peak(plan) <= host_limit_);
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
  if (!device_.is_host) {
    const std::size_t host = host_peak(plan);
    if (host > reachable_host_bytes(available_host_bytes()) || (least <= limit_ && host > host_limit_)) {
      reject_for_host(name, host);
    }
    if (capped_) least = std::max(least, host);
  }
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
  if (device_.is_host && result_bytes_ > host_allowance) list += "\n" + results_advice(result_bytes_);
  fail(Failure::memory,
       "{} does not fit in {} {}. The smallest budget that would do is --memory {}MiB. The largest tensors:{}", name,
       capped_ ? "the budget of" : "the free memory,", bytes_text(limit_), sufficient_mebibytes(least), list);
}

void MemoryBudget::reject_for_host(const std::string& name, std::size_t needed) const {
  const bool is_held_by_cap = needed <= reachable_host_bytes(available_host_bytes()) && capped_;
  fail(
      Failure::memory,
      "{} does not fit in the host's memory: with the GPU's driver and libraries it needs {} there, and {} is {}. {}{}",
      name, bytes_text(needed), is_held_by_cap ? "the budget" : "what is free", bytes_text(host_limit_),
      is_held_by_cap ? fmt::format("The smallest budget that would do is --memory {}MiB.", sufficient_mebibytes(needed))
                     : "Ask for more of it, or give --device cpu.",
      result_bytes_ > host_allowance ? " " + results_advice(result_bytes_) : "");
}

}  // namespace fempinn::detail
