#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <utility>

#include <fempinn/core/thread_pool.hpp>

namespace fempinn::detail::cpu {

/// Scratch memory for the tasks that run at one time. Where a cap leaves room for fewer slots than there are threads,
/// fewer threads work. The tasks stay the same, and so do the bits.
class ScratchSlots {
 public:
  ScratchSlots(ThreadPool& pool, Index tasks, std::size_t slot_bytes, std::size_t cap)
      : pool_(&pool),
        slot_bytes_(round_up<std::size_t>(slot_bytes, 64)),
        count_(std::clamp<std::size_t>(cap / slot_bytes_, 1, std::min<Index>(pool.size(), tasks))) {}

  std::size_t bytes() const { return count_ * slot_bytes_; }

  /// Calls body(task, slot) for each task, with a part of `memory` that no other task is using.
  template <class Body>
  void for_each(Index tasks, void* memory, const Body& body) const {
    const auto slot_at = [&](Index slot) { return static_cast<std::byte*>(memory) + slot * slot_bytes_; };
    if (std::cmp_equal(count_, pool_->size())) {
      return pool_->for_each(tasks, [&](Index task, int worker) { body(task, slot_at(worker)); });
    }
    std::atomic<Index> next{0};
    pool_->for_each(static_cast<Index>(count_), [&](Index slot, int) {
      for (Index task; (task = next.fetch_add(1, std::memory_order_relaxed)) < tasks;) body(task, slot_at(slot));
    });
  }

 private:
  ThreadPool* pool_;
  std::size_t slot_bytes_, count_;
};

}  // namespace fempinn::detail::cpu
