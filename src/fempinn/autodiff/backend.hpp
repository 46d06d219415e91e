// The interface between the engine and a device. Only a back end touches a tensor's memory.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <fempinn/autodiff/operation.hpp>

namespace fempinn::detail {

struct Loop;

/// Every tensor and workspace starts at a multiple of this, and owns its bytes up to the next one.
inline constexpr std::size_t arena_alignment = 256;

/// One call of an operation. The pointers in it last only as long as Backend::prepare.
struct KernelRequest {
  const Operation* operation;
  Attributes attributes;
  std::span<const TensorType> inputs;
  TensorType output;
  const Loop* loop;  ///< For `loop_operation`.
  /// A kernel with a choice of algorithms takes the best whose workspace is within this.
  std::size_t workspace_cap;
};

/// Device addresses. The output and the workspace hold rubbish on entry, and overlap no input (but see Loop).
struct Buffers {
  std::array<const void*, max_inputs> inputs{};
  void* output = nullptr;
  void* workspace = nullptr;

  template <class T>
  const T* input(int position) const {
    return static_cast<const T*>(inputs[position]);
  }
  template <class T>
  T* result() const {
    return static_cast<T*>(output);
  }
};

class Kernel {
 public:
  virtual ~Kernel() = default;

  /// Scratch for the length of one call.
  virtual std::size_t workspace_bytes() const { return 0; }
  /// Memory that follows the output (from the next multiple of arena_alignment) and lives as long as it does: what a
  /// forward kernel leaves for its backward kernel, which takes that output as an input.
  virtual std::size_t reserve_bytes() const { return 0; }
  /// Starts the work. It allocates nothing, and gives the same bits for the same inputs on any number of threads.
  virtual void run(const Buffers& buffers) const = 0;
};

struct KernelCall {
  const Kernel* kernel;
  Buffers buffers;
  /// The arena bytes that this call is the first to write, and those that nothing reads after it. A checking back
  /// end spoils them.
  std::vector<std::span<std::byte>> born, dying;
};

/// A program bound to its memory. It must not outlive its kernels.
class Executable {
 public:
  virtual ~Executable() = default;
  virtual void run() = 0;
};

/// What a back end knows about memory before any is allocated.
struct DeviceMemory {
  bool is_host = true;
  std::size_t available_bytes = 0;      ///< What this process could still take.
  std::size_t overhead_bytes = 0;       ///< What the driver and libraries keep on the device, beside the arena.
  std::size_t host_overhead_bytes = 0;  ///< What running adds to the host's resident memory, beside the arena.
  /// One line for each figure of a plan that is an estimate, and for each allowance.
  std::vector<std::string> notes;
};

/// The side of a back end that engines use.
class Executor {
 public:
  virtual ~Executor() = default;

  virtual DeviceMemory memory() const = 0;

  /// Chooses the kernel. It allocates no device memory, so a plan can be made where there is no device.
  virtual std::unique_ptr<Kernel> prepare(const KernelRequest& request) = 0;
  /// The arena: zeros, aligned, and released when the last owner lets go.
  virtual std::shared_ptr<std::byte> allocate(std::size_t bytes) = 0;
  virtual std::unique_ptr<Executable> bind(std::vector<KernelCall> calls) = 0;

  /// Copies and programs take effect in the order of their calls. The host's bytes are free again when `upload`
  /// returns, and complete when `download` does. Neither allocates.
  virtual void upload(std::span<const std::byte> host, std::byte* device) = 0;
  virtual void download(const std::byte* device, std::span<std::byte> host) = 0;

  /// Says that these bytes of the arena will be written before they are read, so they need not be resident until then.
  virtual void vacate(std::span<std::byte> /*device*/) {}

  /// If set, it is asked before every program, and true fails with Failure::stopped. So a long solve can be left.
  std::function<bool()> stop_requested;
};

}  // namespace fempinn::detail

namespace fempinn {

/// A device. Engines on one thread may share one.
class Backend : public detail::Executor {
 public:
  /// "cpu" or "cuda".
  virtual const char* name() const = 0;
  /// For people: "2 threads, AVX2", "NVIDIA H100 80GB HBM3".
  virtual std::string description() const = 0;
  /// A GPU's memory in use now, as the system counts it; 0 for the CPU. Allocates nothing.
  virtual std::size_t used_bytes() const = 0;
};

}  // namespace fempinn
