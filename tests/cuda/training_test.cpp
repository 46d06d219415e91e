#include <cuda_runtime_api.h>

#include "support.hpp"

namespace fempinn::test {
namespace {

TEST_CASE("50 steps of each formulation give the CPU's losses") {
  const char* example = GENERATE("equilibrium", "cantilever");
  INFO(example);
  Case problem = small_case(example, 50);
  problem.settings.optimizer = OptimizerKind::adam;
  CHECK(loss_gap(problem, fresh_gpu({.tf32 = false})) < 1e-4);

  // SOAP's bases magnify rounding, so in float32 the gap would depend on the CPU's instruction set.
  problem.settings.optimizer = OptimizerKind::soap;
  problem.settings.precision = DType::float64;
  CHECK(loss_gap(problem, fresh_gpu({.tf32 = false})) < 1e-4);
}

TEST_CASE("an inversion gives the CPU's losses") {
  Case problem = example_case("inclusion", {{3, 3, 3}, 2});
  problem.settings.steps = 4;
  CHECK(loss_gap(problem, fresh_gpu({})) < 1e-4);
}

TEST_CASE("large deformation gives the CPU's losses and displacements") {
  Case problem = small_case("rubber", 3);
  problem.settings.stages = 2;
  problem.settings.optimizer = OptimizerKind::adam;
  CHECK(loss_gap(problem, fresh_gpu({.tf32 = false})) < 1e-4);

  problem = example_case("rubber", {{4, 2, 2}, 1});
  KeptResults on_gpu, on_cpu;
  CHECK(detail::solve(problem, fresh_gpu(), on_gpu, {}).newton.value().residual <= 1e-8);
  detail::solve(problem, cpu_backend({.threads = 1}), on_cpu, {});
  CHECK_THAT(on_gpu.samples.at(0).displacement,
             Catch::Matchers::Approx(on_cpu.samples.at(0).displacement).margin(1e-7));
}

TEST_CASE("the order in which a graph runs changes no bit") {
  const Case problem = small_case("equilibrium", 3);
  KeptResults first, second;
  detail::run(problem, fresh_gpu({}), first, {});
  detail::run(problem, fresh_gpu({}), second, {});
  CHECK(first.losses == second.losses);
  CHECK(first.samples.at(0).stress == second.samples.at(0).stress);
}

TEST_CASE("auto takes a GPU that passes its trial, and solve and predict run on it") {
  stand_in::reset();
  Case problem = small_case("cantilever", 2);
  KeptResults trained, solved, predicted;
  CHECK(run(problem, trained).plan.device == "cuda");
  CHECK(solve(problem, solved).error_bound.value() <= 1e-8);
  problem.settings.tolerance = 1e-7;
  const SolveReport report = predict(trained.model, problem, predicted);
  CHECK(report.device == "cuda");
  CHECK(report.error_bound.value() <= 1e-7);
  CHECK(stand_in::device_memory_in_use() == 0);
}

TEST_CASE("a mesh of voxels is solved on the device as on the CPU") {
  stand_in::reset();
  Case problem = example_case("cantilever", {{28, 12, 12}, 1});
  problem.settings = {.tolerance = 1e-2, .device = Device::cuda, .threads = 1};
  KeptResults on_device, on_cpu;
  CHECK(solve(problem, on_device).device == "cuda");
  problem.settings.device = Device::cpu;
  solve(problem, on_cpu);
  CHECK(on_device.samples.at(0).error_bound <= 1e-2);
  CHECK(on_device.samples.at(0).displacement.back() == Approx(on_cpu.samples.at(0).displacement.back()).epsilon(1e-4));
}

TEST_CASE("a run takes the caller's stream and device memory, and leaves both to the caller") {
  stand_in::reset();
  Case problem = small_case("equilibrium", 2);
  problem.settings.device = Device::cuda;
  const std::size_t bytes = plan(problem).largest_arena_bytes;
  cudaStream_t stream = nullptr;
  void* memory = nullptr;
  REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  REQUIRE(cudaMalloc(&memory, bytes) == cudaSuccess);
  REQUIRE(cudaMemsetAsync(memory, 0xff, bytes, stream) == cudaSuccess);
  const std::size_t lent_bytes = stand_in::device_memory_in_use();

  stand_in::reset();
  KeptResults own, lent;
  const auto allocates_none = [&](const Progress&) { return stand_in::device_memory_in_use() == lent_bytes; };
  run(problem, lent, {.progress = allocates_none}, {{static_cast<std::byte*>(memory), bytes}, stream});
  CHECK(stand_in::only_stream_used_is(stream));
  run(problem, own);
  CHECK(lent.losses == own.losses);
  CHECK(stand_in::device_memory_in_use() == lent_bytes);

  alignas(Resources::arena_alignment) static std::array<std::byte, 4096> host;
  CHECK_THROWS_WITH(Engine(cuda_backend({.arena = host})).bind(), mentions("is the host's memory"));
  CHECK_THROWS_WITH(cuda_backend({.stream = cudaStreamLegacy}), mentions("legacy default stream"));
  CHECK_THROWS_WITH(cuda_backend({.stream = cudaStreamPerThread}), mentions("per-thread default stream"));
  CHECK(cudaFree(memory) == cudaSuccess);
  CHECK(cudaStreamDestroy(stream) == cudaSuccess);
}

}  // namespace
}  // namespace fempinn::test
