#pragma once

#include <atomic>
#include <exception>
#include <thread>
#include <vector>

#include <fempinn/core/function_ref.hpp>
#include <fempinn/core/shape.hpp>

namespace fempinn::detail {

/// Workers that sleep between loops. A loop allocates nothing.
///
/// Each worker starts on a share of neighbouring tasks, the same part of the data in one loop after another, which it
/// finds in its own cache. Then it helps the others, so who takes which task varies from run to run. Results repeat bit
/// for bit on any number of threads as long as the division into tasks depends on the data alone, and `worker` only
/// selects scratch memory.
class ThreadPool {
 public:
  /// `threads` counts the caller; 0 means every core that this process may use.
  explicit ThreadPool(int threads = 0);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int size() const { return static_cast<int>(shares_.size()); }

  /// Calls body(task, worker) for each task in [0, tasks) and waits. The body starts no loop of its own. If tasks
  /// throw, one of their exceptions goes on to the caller once all have ended.
  void for_each(Index tasks, FunctionRef<void(Index task, int worker)> body);

  /// Calls body(begin, end) over [0, count) in pieces of `grain`.
  void for_ranges(Index count, Index grain, FunctionRef<void(Index begin, Index end)> body);

 private:
  struct alignas(64) Share {
    std::atomic<Index> unclaimed{0};
    Index end = 0;
  };

  void serve(int worker);
  void take_tasks(int worker);

  std::vector<Share> shares_;
  std::vector<std::thread> workers_;
  const FunctionRef<void(Index, int)>* body_ = nullptr;
  alignas(64) std::atomic<int> unfinished_{0};
  alignas(64) std::atomic<int> round_{0};
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;
  std::atomic<bool> stopping_{false};
};

/// The cores that this process may use, within its affinity mask and its container's quota.
int usable_cores();

}  // namespace fempinn::detail
