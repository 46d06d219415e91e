#pragma once

#include <span>

#include <fempinn/autodiff/lifetimes.hpp>
#include <fempinn/autodiff/memory_plan.hpp>
#include <fempinn/autodiff/storage.hpp>

namespace fempinn::detail {

/// A schedule with an offset for every block, counted from the end of the variables.
struct Layout {
  Schedule schedule;
  Lifetimes lifetimes;
  std::size_t bytes = 0;
  int recomputed_calls = 0;
  double recomputed_share = 0;
};

/// Recomputes until the blocks span `budget` at most. If they never do, it gives the smallest layout that it saw. The
/// choices do not depend on the budget, so asking again for that size succeeds.
Layout lay_out(const Schedule& schedule, std::size_t budget, bool reuse);

MemoryPlan describe(std::span<const Layout> layouts, const Storage& storage);

/// The calls at their addresses in the storage's arena.
std::vector<KernelCall> resolve(const Layout& layout, const Storage& storage);

}  // namespace fempinn::detail
