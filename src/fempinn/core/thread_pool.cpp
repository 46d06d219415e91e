#include <fempinn/core/control_groups.hpp>
#include <fempinn/core/float_environment.hpp>
#include <fempinn/core/process_memory.hpp>
#include <fempinn/core/thread_pool.hpp>

#include <sched.h>

#include <algorithm>
#include <system_error>
#include <utility>

namespace fempinn::detail {
namespace {

/// Returns once `value` differs from `old`. The kernels of a step follow each other within microseconds, far less
/// than it takes to wake a thread, so poll for a while first; yielding keeps that polite on a busy machine.
void await_change(const std::atomic<int>& value, int old) {
  constexpr int polls = 2000;
  for (int poll = 0; poll < polls; ++poll) {
    if (value.load(std::memory_order_acquire) != old) return;
    std::this_thread::yield();
  }
  value.wait(old, std::memory_order_acquire);
}

}  // namespace

int usable_cores() {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : static_cast<int>(std::thread::hardware_concurrency());
  // A thread's stack takes 8 MiB of addresses by default. Under a limit on those, stacks get an eighth of what is left.
  const std::size_t stacks = free_address_bytes() / 8 / (8 << 20);
  return std::max(
      static_cast<int>(std::min<std::size_t>(std::min(cores, ControlGroups().cores().value_or(cores)), stacks)), 1);
}

ThreadPool::ThreadPool(int threads) : shares_(threads > 0 ? threads : usable_cores()) {
  workers_.reserve(size());
  try {
    for (int worker = 1; worker < size(); ++worker) workers_.emplace_back([this, worker] { serve(worker); });
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the threads that started take all the shares.
  }
}

ThreadPool::~ThreadPool() {
  stopping_ = true;
  ++round_;
  round_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::for_each(Index tasks, FunctionRef<void(Index, int)> body) {
  if (workers_.empty() || tasks <= 1) {
    for (Index task = 0; task < tasks; ++task) body(task, 0);
    return;
  }
  body_ = &body;
  unfinished_.store(static_cast<int>(tasks), std::memory_order_relaxed);
  for (int worker = 0; worker < size(); ++worker) {
    Share& share = shares_[worker];
    share.end = divide_up<Index>(tasks * (worker + 1), size());
    share.unclaimed.store(share.end - divide_up<Index>(tasks * worker, size()), std::memory_order_release);
  }
  round_.fetch_add(1, std::memory_order_release);
  round_.notify_all();
  take_tasks(0);
  // Waiting for tasks, not for workers: one that the system has not woken yet holds nobody up.
  while (const int left = unfinished_.load(std::memory_order_acquire)) await_change(unfinished_, left);
  if (failed_.exchange(false)) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::for_ranges(Index count, Index grain, FunctionRef<void(Index, Index)> body) {
  for_each(divide_up(count, grain), [&](Index task, int) { body(task * grain, std::min(count, (task + 1) * grain)); });
}

void ThreadPool::serve(int worker) {
  const DefaultFloatEnvironment environment;
  for (int seen = 0;;) {
    await_change(round_, seen);
    seen = round_.load(std::memory_order_acquire);
    if (stopping_) return;
    take_tasks(worker);
  }
}

void ThreadPool::take_tasks(int worker) {
  for (int turn = 0; turn < size(); ++turn) {
    Share& share = shares_[(worker + turn) % size()];
    if (share.unclaimed.load(std::memory_order_relaxed) <= 0) continue;
    int done = 0;
    // A claim that succeeds belongs to the current loop, which cannot end before the task is counted as done.
    for (Index left; (left = share.unclaimed.fetch_sub(1, std::memory_order_acq_rel)) > 0; ++done) {
      try {
        (*body_)(share.end - left, worker);
      } catch (...) {
        if (!failed_.exchange(true)) failure_ = std::current_exception();
      }
    }
    if (done > 0 && unfinished_.fetch_sub(done, std::memory_order_acq_rel) == done) unfinished_.notify_one();
  }
}

}  // namespace fempinn::detail
