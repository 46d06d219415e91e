#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include <fempinn/autodiff/backend.hpp>
#include <fempinn/autodiff/memory_plan.hpp>
#include <fempinn/case/case.hpp>
#include <fempinn/case/results.hpp>
#include <fempinn/core/function_ref.hpp>

namespace fempinn::detail {

/// Turns the plan of an arena into the peak of the whole process, and holds that to a limit. Make it before planning
/// starts, so that what planning itself takes is counted.
class MemoryBudget {
 public:
  /// How many of a plan's tensors `reject` names.
  static constexpr std::size_t listed_tensors = 5;

  /// The most that this process may take of the memory that is free, where others have a claim to it too.
  struct Share {
    std::size_t host_bytes = unlimited;
    std::size_t device_bytes = unlimited;
  };

  /// Without a cap, the limit is what the machine, the container or the device has free. Beside a GPU, the host is held
  /// to the cap and to its own free memory.
  MemoryBudget(const Backend& backend, std::optional<std::size_t> cap, std::size_t reading_bytes = 0);
  MemoryBudget(const Backend& backend, const Case& problem);
  /// Also counts the results, for a command that gives `results` every sample.
  MemoryBudget(const Backend& backend, const Case& problem, ResultSink& results);

  /// Tells `results` how many samples are to come, and counts them if it will keep them.
  void count_results(const Case& problem, Index samples, ResultSink& results);

  /// For a process that does nothing but one command: what it took earlier, to read the case, counts in every budget.
  static void count_from_launch();
  /// Limits this process, as one of several ranks, to a share of the free memory in every later budget.
  static void take_only(const Share& share);

  std::size_t limit() const { return limit_; }
  /// Lowers the limit, for work that has to stay within a peak that was promised.
  void lower_to(std::size_t limit) { limit_ = std::min(limit_, limit); }
  const std::vector<std::string>& notes() const { return device_.notes; }

  /// Bounds the peak of the limited memory, the host's or the device's, if this plan is bound now.
  std::size_t peak(const MemoryPlan& plan) const;
  /// The same for the host's resident memory, whatever the device.
  std::size_t host_peak(const MemoryPlan& plan) const;
  bool fits(const MemoryPlan& plan) const;
  /// The largest arena that would fit in the place of this plan's.
  std::size_t room_for_arena(const MemoryPlan& plan) const;

  /// For a solve whose `plan` may have a direct factor. Until it fits, `replan` is given less room for one, and at last
  /// none, which means multigrid. If even that does not fit, it is rejected.
  MemoryPlan fit_factor(const std::string& name, MemoryPlan plan,
                        FunctionRef<MemoryPlan(std::size_t factor_bytes)> replan) const;

  /// Fails with Failure::memory, naming the smallest budget that would do and the plan's largest tensors. `plan` is
  /// the smallest that the work allows.
  [[noreturn]] void reject(const std::string& name, const MemoryPlan& plan) const { reject(name, plan, peak(plan)); }
  /// The same for a plan whose `peak` was taken earlier.
  [[noreturn]] void reject(const std::string& name, const MemoryPlan& plan, std::size_t least) const;

 private:
  [[noreturn]] void reject_for_host(const std::string& name, std::size_t needed) const;
  std::size_t host_beside_arena(const MemoryPlan& plan) const;

  DeviceMemory device_;
  bool capped_;
  std::size_t limit_;
  std::size_t host_limit_;
  std::size_t reading_bytes_;
  std::size_t result_bytes_ = 0;
  std::size_t earlier_peak_;
};

}  // namespace fempinn::detail
