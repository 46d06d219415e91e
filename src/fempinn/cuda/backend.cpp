#include <fempinn/cuda/backend.hpp>

#include <algorithm>
#include <string_view>

#include <fempinn/autodiff/lent_arena.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/process_memory.hpp>
#include <fempinn/cuda/cudnn.hpp>
#include <fempinn/cuda/description.hpp>
#include <fempinn/cuda/graph.hpp>
#include <fempinn/cuda/kernels.hpp>
#include <fempinn/cuda/staging.hpp>

namespace fempinn::detail {
namespace cuda {
namespace {

// Allowances, with room above what an H100 takes with CUDA 13.0 and cuDNN 9.19.
/// The context, which is on the device from the moment that it is opened.
constexpr std::size_t context_allowance = std::size_t{768} << 20;
/// What running adds to that: the code of the kernels, the graphs, and rounding the arena up to whole pages.
constexpr std::size_t running_allowance = std::size_t{256} << 20;
/// What starting the driver adds to the host, and then loading cuDNN's kernels and building graphs.
constexpr std::size_t driver_host_allowance = std::size_t{384} << 20;
constexpr std::size_t library_host_allowance = std::size_t{640} << 20;

/// What planning needs of a GPU, whether it is here or not.
class GpuBackend : public Backend {
 public:
  const char* name() const final { return "cuda"; }
  std::string description() const final { return description_.name; }

  std::unique_ptr<Kernel> prepare(const KernelRequest& request) final {
    return with_footprint(prepare_kernel(request, gpu_), request);
  }

 protected:
  GpuBackend(Cudnn cudnn, Description description, Stream stream, const CudaOptions& options)
      : cudnn_(std::move(cudnn)),
        description_(std::move(description)),
        gpu_{stream, description_.multiprocessors, options.tf32, &cudnn_} {}

  static DeviceMemory with_allowances(std::size_t available, std::size_t context, std::size_t host_allowance) {
    const std::size_t device_allowance = context + running_allowance;
    return {false,
            available,
            device_allowance,
            host_allowance,
            {fmt::format("Estimates: the driver and cuDNN are allowed {} on the device and {} more on the host.",
                         bytes_text(device_allowance), bytes_text(host_allowance))}};
  }

  Cudnn cudnn_;
  Description description_;
  Gpu gpu_;
};

class DescribedGpu final : public GpuBackend {
 public:
  DescribedGpu(Cudnn cudnn, const Description& description, const CudaOptions& options)
      : GpuBackend(std::move(cudnn), description, Stream(), options) {}

  DeviceMemory memory() const override {
    DeviceMemory memory =
        with_allowances(description_.memory_bytes, context_allowance, driver_host_allowance + library_host_allowance);
    memory.notes.emplace_back(
        "Planned from a description of the GPU, with all its memory free. Workspaces are cuDNN's own figures for it, "
        "but an LSTM's is an estimate.");
    return memory;
  }
  std::size_t used_bytes() const override { return 0; }

  std::shared_ptr<std::byte> allocate(std::size_t /*bytes*/) override { refuse_to_run(); }
  std::unique_ptr<Executable> bind(std::vector<KernelCall> /*calls*/) override { refuse_to_run(); }
  void upload(std::span<const std::byte> /*host*/, std::byte* /*device*/) override { refuse_to_run(); }
  void download(const std::byte* /*device*/, std::span<std::byte> /*host*/) override { refuse_to_run(); }

 private:
  [[noreturn]] void refuse_to_run() const {
    fail(Failure::device, "this {} is only a description, for planning", description_.name);
  }
};

/// A base class of its own, so that the stream outlives cuDNN's handle.
struct OpenStream {
  cudaStream_t stream;
  Owned<cudaStream_t, cudaStreamDestroy> owner;  ///< Empty if the stream is the caller's.
};

int current_gpu() {
  int number = 0;
  check(cudaGetDevice(&number), "asking which GPU is current");
  return number;
}

class PresentGpu final : OpenStream, public GpuBackend {
 public:
  PresentGpu(OpenStream open, const Cudnn& cudnn, const CudaOptions& options)
      : OpenStream(std::move(open)),
        GpuBackend(cudnn, parse_description(cudnn.description(), "cuDNN's answer"), Stream(stream), options),
        staging_(stream),
        lent_(options.arena),
        checking_(options.checking) {}
  ~PresentGpu() override { static_cast<void>(cudaStreamSynchronize(stream)); }

  const std::string& json() const { return description_.json; }

  DeviceMemory memory() const override {
    // The context is part of the predicted peak, and has already been taken from what is free.
    const auto [free, total] = free_and_total();
    const std::size_t context = std::min(context_allowance, total - free);
    return with_allowances(free + context + lent_.size(), context, library_host_allowance);
  }
  std::size_t used_bytes() const override {
    const auto [free, total] = free_and_total();
    return total - free;
  }

  std::shared_ptr<std::byte> allocate(std::size_t bytes) override {
    std::shared_ptr<std::byte> arena = lent_ ? take_lent(bytes) : allocate_own(bytes);
    gpu_.stream.fill(arena.get(), 0, bytes);
    return arena;
  }

  std::unique_ptr<Executable> bind(std::vector<KernelCall> calls) override {
    return capture_graph(std::move(calls), gpu_.stream, checking_);
  }
  void upload(std::span<const std::byte> host, std::byte* device) override { staging_.upload(host, device); }
  void download(const std::byte* device, std::span<std::byte> host) override { staging_.download(device, host); }

 private:
  static std::shared_ptr<std::byte> allocate_own(std::size_t bytes) {
    void* arena = nullptr;
    check(cudaMalloc(&arena, bytes), fmt::format("allocating {}", bytes_text(bytes)).c_str());
    return {static_cast<std::byte*>(arena), Release<void*, cudaFree>()};
  }

  std::shared_ptr<std::byte> take_lent(std::size_t bytes) {
    std::shared_ptr<std::byte> arena = lent_.take(bytes);
    cudaPointerAttributes attributes{};
    check(cudaPointerGetAttributes(&attributes, arena.get()), "asking whose memory the arena is");
    if (attributes.type != cudaMemoryTypeDevice && attributes.type != cudaMemoryTypeManaged) {
      refuse("the device is cuda, but the arena that was lent is the host's memory");
    }
    if (attributes.type == cudaMemoryTypeDevice && attributes.device != current_gpu()) {
      refuse("the arena that was lent is on GPU {}, but the current one is {}", attributes.device, current_gpu());
    }
    return arena;
  }

  static std::pair<std::size_t, std::size_t> free_and_total() {
    std::size_t free = 0, total = 0;
    check(cudaMemGetInfo(&free, &total), "asking for the free memory");
    return {free, total};
  }

  Staging staging_;
  LentArena lent_;
  bool checking_;
};

void require_supported_gpu() {
  int driver = 0, count = 0, major = 0, minor = 0;
  check(cudaDriverGetVersion(&driver), "asking for the driver's version");
  if (driver == 0) fail(Failure::device, "CUDA found no NVIDIA driver");
  if (driver / 1000 < CUDART_VERSION / 1000) {
    fail(Failure::device, "the NVIDIA driver is for CUDA {}, and this build needs {}", driver / 1000,
         CUDART_VERSION / 1000);
  }
  check(cudaGetDeviceCount(&count), "looking for a GPU");
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, current_gpu()), "asking for the GPU's kind");
  check(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, current_gpu()), "asking for the GPU's kind");
  if (10 * major + minor < 75)
    fail(Failure::device, "the GPU has compute capability {}.{}, and fempinn needs 7.5 or more", major, minor);
}

OpenStream open_stream(cudaStream_t lent) {
  if (lent == cudaStreamLegacy) refuse("the legacy default stream cannot be captured in a graph: lend another");
  if (lent == cudaStreamPerThread) refuse("the per-thread default stream changes with the thread: lend another");
  if (lent) return {lent};
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "starting");
  return {stream, Owned<cudaStream_t, cudaStreamDestroy>(stream)};
}

std::shared_ptr<PresentGpu> open_gpu(const CudaOptions& options) try {
  require_supported_gpu();
  OpenStream open = open_stream(options.stream);
  const Cudnn cudnn(open.stream);
  return std::make_shared<PresentGpu>(std::move(open), cudnn, options);
} catch (const Error& error) {
  throw Error(Failure::device, error.what());
}

}  // namespace
}  // namespace cuda

bool has_gpu() {
  int driver = 0, count = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) return false;
  const cudaError_t status = cudaGetDeviceCount(&count);
  static_cast<void>(cudaGetLastError());
  return status == cudaSuccess ? count > 0 : status != cudaErrorNoDevice && status != cudaErrorStubLibrary;
}

std::uint64_t gpu_identity() {
  cudaDeviceProp properties{};
  cuda::check(cudaGetDeviceProperties(&properties, cuda::current_gpu()), "asking which GPU this is");
  return std::hash<std::string_view>()({properties.uuid.bytes, sizeof properties.uuid.bytes});
}

std::shared_ptr<Backend> cuda_backend(const CudaOptions& options) { return cuda::open_gpu(options); }

std::shared_ptr<Backend> cuda_planner(const std::string& description_file, const CudaOptions& options) {
  using namespace cuda;
  const Description description = read_description(description_file);
  try {
    return std::make_shared<DescribedGpu>(Cudnn(description.json), description, options);
  } catch (const Error& error) {
    if (error.failure() == Failure::device || description_file.empty()) throw;
    refuse("{}: cuDNN does not accept this description: {}", description_file, error.what());
  }
}

std::string describe_gpu() { return cuda::open_gpu({})->json(); }

}  // namespace fempinn::detail
