// Faults that a GPU would hide or punish, planted to show that the stand-in and the checks on it catch them.
#include <algorithm>
#include <csignal>
#include <cstring>

#include <sys/wait.h>
#include <unistd.h>

#include <fempinn/cuda/cudnn.hpp>
#include <fempinn/nn/convolution.hpp>

#include "support.hpp"

namespace fempinn::test {
namespace {

using detail::cuda::cudnn_library;

/// Passes everything on to the CUDA back end, after a test has had its way with it.
struct Saboteur final : Backend {
  std::shared_ptr<Backend> gpu = fresh_gpu({.tf32 = false});
  std::function<void(std::vector<detail::KernelCall>&)> change_calls = [](auto&) {};
  std::function<bool(std::span<const std::byte>, std::byte*)> drops_upload = [](auto, auto) { return false; };

  const char* name() const override { return gpu->name(); }
  std::string description() const override { return gpu->description(); }
  detail::DeviceMemory memory() const override { return gpu->memory(); }
  std::size_t used_bytes() const override { return gpu->used_bytes(); }
  std::unique_ptr<detail::Kernel> prepare(const detail::KernelRequest& request) override {
    return gpu->prepare(request);
  }
  std::shared_ptr<std::byte> allocate(std::size_t bytes) override { return gpu->allocate(bytes); }
  std::unique_ptr<detail::Executable> bind(std::vector<detail::KernelCall> calls) override {
    change_calls(calls);
    return gpu->bind(std::move(calls));
  }
  void upload(std::span<const std::byte> host, std::byte* device) override {
    if (!drops_upload(host, device)) gpu->upload(host, device);
  }
  void download(const std::byte* device, std::span<std::byte> host) override { gpu->download(device, host); }
};

/// Of stride 2, which always goes to cuDNN.
std::string convolution_fault(const std::shared_ptr<Backend>& gpu) {
  const auto expression = [](std::span<const Tensor> x) { return convolve(x[0], x[1], {}, 2); };
  return detail::check_row({"", {{{2, 5, 4, 3, 4}}, {{4, 3, 3, 3, 4}}}, detail::plain(expression)}, gpu).fault;
}

detail::cuda::CudnnLibrary sound_cudnn;

/// Tells cuDNN that each tensor is channels-first, while its values are channels-last.
void plant_wrong_stride() {
  sound_cudnn = cudnn_library();
  cudnn_library().BackendSetAttribute = [](auto descriptor, auto name, auto type, auto count, const void* values) {
    std::array<Index, 5> strides{};
    if (name == CUDNN_ATTR_TENSOR_STRIDES) {
      const auto* given = static_cast<const Index*>(values);
      const Index channels = given[4];
      strides = {given[0], given[0] / channels, given[2] / channels, given[3] / channels, 1};
      values = strides.data();
    }
    return sound_cudnn.BackendSetAttribute(descriptor, name, type, count, values);
  };
}

TEST_CASE("a wrong stride is caught") {
  const auto gpu = fresh_gpu();
  REQUIRE(convolution_fault(gpu).empty());
  plant_wrong_stride();
  CHECK_THAT(convolution_fault(gpu), mentions("value is off"));
}

TEST_CASE("a short workspace is caught") {
  const auto gpu = fresh_gpu();
  sound_cudnn = cudnn_library();
  cudnn_library().BackendGetAttribute = [](auto descriptor, auto name, auto type, auto room, auto count, void* values) {
    const cudnnStatus_t status = sound_cudnn.BackendGetAttribute(descriptor, name, type, room, count, values);
    if (name == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE) *static_cast<Index*>(values) /= 2;
    return status;
  };
  CHECK_FALSE(convolution_fault(gpu).empty());
}

TEST_CASE("a host pointer in a kernel is caught") {
  const std::vector<double> host(64);
  const auto saboteur = std::make_shared<Saboteur>();
  saboteur->change_calls = [&](auto& calls) {
    for (detail::KernelCall& call : calls) call.buffers.inputs[0] = host.data();
  };
  const detail::Row row{"", {{{8}}}, detail::plain([](std::span<const Tensor> x) { return exp(x[0]); })};
  CHECK_THAT(detail::check_row(row, saboteur).fault, mentions("a kernel touched memory that is not the device's"));
}

TEST_CASE("a frozen learning rate is caught") {
  // As if the rate were a kernel's argument, and so fixed at capture: a scalar gets only its first value.
  const auto saboteur = std::make_shared<Saboteur>();
  saboteur->drops_upload = [seen = std::vector<std::byte*>()](auto host, std::byte* device) mutable {
    seen.push_back(device);
    return host.size() == sizeof(float) && std::count(seen.begin(), seen.end(), device) > 1;
  };
  CHECK(loss_gap(small_case("equilibrium", 10), saboteur) > 1e-4);
}

TEST_CASE("host code that touches device memory faults") {
  const auto arena = fresh_gpu()->allocate(256);
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGSEGV, [](int) { _exit(SIGSEGV); });
    *static_cast<volatile std::byte*>(arena.get()) = {};
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  CHECK(WEXITSTATUS(status) == SIGSEGV);
}

TEST_CASE("a GPU that fails its trial is not used") {
  stand_in::reset();
  plant_wrong_stride();
  std::string warning;
  CHECK(open_backend({}, {.warning = [&](const std::string& line) { warning = line; }})->name() == std::string("cpu"));
  CHECK_THAT(warning, mentions("differs from the CPU's"));
  try {
    open_backend({.device = Device::cuda});
    FAIL("the GPU was trusted");
  } catch (const Error& error) {
    CHECK(error.failure() == Failure::device);
  }
}

TEST_CASE("uploads that lap the pinned ring arrive whole and in order") {
  const auto gpu = fresh_gpu();
  std::vector<std::byte> expected(3 << 20), found(expected.size());
  const auto arena = gpu->allocate(4 * expected.size());
  for (int part = 0; part < 4; ++part) {
    std::memset(expected.data(), part + 1, expected.size());
    gpu->upload(std::span(expected).first(100), arena.get() + part * expected.size());
    gpu->upload(std::span(expected).subspan(100), arena.get() + part * expected.size() + 100);
  }
  for (int part = 0; part < 4; ++part) {
    std::memset(expected.data(), part + 1, expected.size());
    gpu->download(arena.get() + part * expected.size(), found);
    CHECK(std::memcmp(found.data(), expected.data(), found.size()) == 0);
  }
}

}  // namespace
}  // namespace fempinn::test
