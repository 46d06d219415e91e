#include <fempinn/cpu/backend.hpp>

#include <hwy/targets.h>
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include <fempinn/autodiff/lent_arena.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/process_memory.hpp>
#include <fempinn/core/wording.hpp>
#include <fempinn/cpu/kernels.hpp>

namespace fempinn::detail {
namespace cpu {
namespace {

class CallList final : public Executable {
 public:
  CallList(std::vector<KernelCall> calls, bool checking) : calls_(std::move(calls)), checking_(checking) {}

  void run() override {
    for (const KernelCall& call : calls_) {
      if (checking_) {
        run_checked(call);
      } else {
        call.kernel->run(call.buffers);
      }
    }
  }

 private:
  /// All bits set is NaN in both floating-point types, and -1 as an index.
  static void spoil(std::span<std::byte> bytes) { std::memset(bytes.data(), 0xff, bytes.size()); }

  static void run_checked(const KernelCall& call) {
    for (std::span<std::byte> bytes : call.born) {
      ASAN_UNPOISON_MEMORY_REGION(bytes.data(), bytes.size());
      spoil(bytes);
    }
    call.kernel->run(call.buffers);
    for (std::span<std::byte> bytes : call.dying) {
      spoil(bytes);
      ASAN_POISON_MEMORY_REGION(bytes.data(), bytes.size());
    }
  }

  std::vector<KernelCall> calls_;
  bool checking_;
};

/// The arena is mapped from the system, and not taken from the heap, so that freeing it gives the memory back at once.
std::shared_ptr<std::byte> map_arena(std::size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) fail(Failure::memory, "the system refused an arena of {}", bytes_text(bytes));
  madvise(start, bytes, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(start), [bytes](std::byte* mapped) {
            ASAN_UNPOISON_MEMORY_REGION(mapped, bytes);
            munmap(mapped, bytes);
          }};
}

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const CpuOptions& options) : options_(options), pool_(options.threads), lent_(options.arena) {}

  const char* name() const override { return "cpu"; }

  std::string description() const override {
    const std::int64_t targets = hwy::SupportedTargets() & HWY_TARGETS, best = targets & -targets;
    const char* instructions = best == HWY_AVX3 ? "AVX-512" : hwy::TargetName(best);
    return fmt::format("{}, {}", counted(pool_.size(), "thread"),
                       options_.reference ? "reference kernels" : instructions);
  }

  DeviceMemory memory() const override {
    constexpr std::size_t stack_in_use = 256 << 10;
    return {.available_bytes = available_host_bytes() + lent_.size(),
            .host_overhead_bytes = pool_.size() * stack_in_use};
  }

  std::size_t used_bytes() const override { return 0; }

  std::unique_ptr<Kernel> prepare(const KernelRequest& request) override {
    for (const KernelEntry& entry : all_kernels()) {
      if (entry.operation == request.operation)
        return (options_.reference ? entry.reference : entry.tuned)(request, pool_);
    }
    fail(Failure::computation, "the CPU has no kernel for {}", request.operation->name);
  }

  /// Clearing also makes it resident at once, so that memory never climbs.
  std::shared_ptr<std::byte> allocate(std::size_t bytes) override {
    std::shared_ptr<std::byte> arena = lent_ ? lent_.take(bytes) : map_arena(bytes);
    pool_.for_ranges(static_cast<Index>(bytes), 4 << 20,
                     [&](Index begin, Index end) { std::memset(arena.get() + begin, 0, end - begin); });
    return arena;
  }

  void vacate(std::span<std::byte> device) override {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    void* start = device.data();
    std::size_t bytes = device.size();
    if (!lent_ && std::align(page, page, start, bytes)) madvise(start, bytes / page * page, MADV_DONTNEED);
  }

  std::unique_ptr<Executable> bind(std::vector<KernelCall> calls) override {
    return std::make_unique<CallList>(std::move(calls), options_.checking);
  }

  void upload(std::span<const std::byte> host, std::byte* device) override {
    std::memcpy(device, host.data(), host.size());
  }

  void download(const std::byte* device, std::span<std::byte> host) override {
    std::memcpy(host.data(), device, host.size());
  }

 private:
  CpuOptions options_;
  ThreadPool pool_;
  LentArena lent_;
};

}  // namespace

const std::vector<KernelEntry>& all_kernels() {
  static const std::vector<KernelEntry> all = [] {
    std::vector<KernelEntry> entries;
    for (const auto& family :
         {tensor_kernels(), element_kernels(), sparse_kernels(), voxel_kernels(), network_kernels()}) {
      entries.insert(entries.end(), family.begin(), family.end());
    }
    return entries;
  }();
  return all;
}

}  // namespace cpu

std::shared_ptr<Backend> cpu_backend(const CpuOptions& options) { return std::make_shared<cpu::CpuBackend>(options); }

}  // namespace fempinn::detail
