// The wall between host and device memory. Kernels are compiled with -fsanitize=kernel-address, which makes each of
// their loads and stores call one of the functions at the end of this file.
#include <sys/mman.h>

#include <algorithm>
#include <csetjmp>
#include <cstdint>
#include <cstring>
#include <vector>

#include "stand_in.hpp"

// The linker marks the program's code and constants, which a GPU would have its own copy of.
extern "C" const char __executable_start[], edata[];

namespace fempinn::stand_in {
namespace {

struct Region {
  std::uintptr_t start = 0;
  std::size_t bytes = 0;

  Region() = default;
  Region(const void* first, std::size_t size) : start(reinterpret_cast<std::uintptr_t>(first)), bytes(size) {}
  bool holds(std::uintptr_t address, std::size_t size) const {
    return address - start < bytes && address - start + size <= bytes;
  }
};

std::vector<Region> allocations;
bool in_kernel = false;
Region kernel_stack, kernel_arguments, latest_allocation;
std::jmp_buf kernel_exit;

bool is_device_memory(std::uintptr_t address, std::size_t size) {
  const auto found =
      std::find_if(allocations.begin(), allocations.end(), [&](const Region& r) { return r.holds(address, size); });
  if (found != allocations.end()) latest_allocation = *found;
  return found != allocations.end();
}

inline void check_access(std::uintptr_t address, std::size_t size) {
  if (kernel_stack.holds(address, size) || kernel_arguments.holds(address, size) || !in_kernel) return;
  const bool on_device = latest_allocation.holds(address, size) || is_device_memory(address, size);
  if (!on_device && !Region(__executable_start, edata - __executable_start).holds(address, size)) {
    std::longjmp(kernel_exit, 1);
  }
}

}  // namespace

void* allocate_device_memory(std::size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  std::memset(start, 0xff, bytes);
  mprotect(start, bytes, PROT_NONE);
  allocations.emplace_back(start, bytes);
  return start;
}

void free_device_memory(void* start) {
  const auto found = std::find_if(allocations.begin(), allocations.end(),
                                  [&](const Region& r) { return r.start == Region(start, 0).start; });
  if (found == allocations.end()) return;
  munmap(start, found->bytes);
  allocations.erase(found);
  latest_allocation = {};
}

std::size_t device_memory_in_use() {
  std::size_t bytes = 0;
  for (const Region& allocation : allocations) bytes += allocation.bytes;
  return bytes;
}

void open_device_memory(bool accessible) {
  for (const Region& allocation : allocations) {
    mprotect(reinterpret_cast<void*>(allocation.start), allocation.bytes,
             accessible ? PROT_READ | PROT_WRITE : PROT_NONE);
  }
}

void fault(const char* reason) { throw DeviceFault{reason}; }

void require_device_memory(const void* start, std::size_t bytes) {
  if (bytes != 0 && !is_device_memory(Region(start, 0).start, bytes)) fault("an operand is not in device memory");
}

void use_as_scratch(void* start, std::size_t bytes) {
  require_device_memory(start, bytes);
  if (bytes != 0) std::memset(start, 0xff, bytes);
}

void run_checked(const void* body, std::size_t body_bytes, const std::function<void()>& threads) {
  constexpr std::size_t stack_bytes = std::size_t{1} << 20;
  kernel_stack = {static_cast<const char*>(__builtin_frame_address(0)) - stack_bytes, stack_bytes};
  kernel_arguments = {body, body_bytes};
  if (setjmp(kernel_exit) != 0) {
    in_kernel = false;
    fault("a kernel touched memory that is not the device's");
  }
  in_kernel = true;
  threads();
  in_kernel = false;
}

}  // namespace fempinn::stand_in

#define FEMPINN_ACCESS_HOOKS(size)                                                                             \
  void __asan_load##size##_noabort(std::uintptr_t address) { fempinn::stand_in::check_access(address, size); } \
  void __asan_store##size##_noabort(std::uintptr_t address) { fempinn::stand_in::check_access(address, size); }

extern "C" {
FEMPINN_ACCESS_HOOKS(1)
FEMPINN_ACCESS_HOOKS(2)
FEMPINN_ACCESS_HOOKS(4)
FEMPINN_ACCESS_HOOKS(8)
FEMPINN_ACCESS_HOOKS(16)
void __asan_loadN_noabort(std::uintptr_t address, std::size_t size) { fempinn::stand_in::check_access(address, size); }
void __asan_storeN_noabort(std::uintptr_t address, std::size_t size) { fempinn::stand_in::check_access(address, size); }
void __asan_handle_no_return() {}
}
