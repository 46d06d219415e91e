#include <cstdio>
#include <filesystem>
#include <fstream>

#include <unistd.h>

#include <fempinn/api/planner.hpp>
#include <fempinn/nn/network.hpp>
#include <fempinn/solve/budget.hpp>

#include "support.hpp"

namespace fempinn::test {
namespace {

MemoryPlan plan_unet(const std::shared_ptr<Backend>& backend, Index side, std::size_t workspace_cap) {
  Engine engine(backend, {.workspace_cap = workspace_cap});
  Parameters parameters(engine, DType::float32, 0);
  const auto network = make_network(parameters, "unet", {.inputs = 4, .outputs = 6, .channels = 32, .depth = 2});
  const Variable image = engine.variable("image", Role::data, {1, side, side, side, 4}, DType::float32);
  engine.record("step", [&](Tape& tape) {
    tape.backward(sum(square((*network)(tape.read(image)))), parameters.all());
    for (const Variable& weight : parameters.all()) tape.assign(weight, tape.read(weight) - tape.gradient(weight));
  });
  return engine.fit();
}

/// A file that is removed again.
struct DescriptionFile {
  std::string path = std::filesystem::temp_directory_path() / ("fempinn-gpu-" + std::to_string(getpid()) + ".json");
  explicit DescriptionFile(const std::string& text) { std::ofstream(path) << text; }
  ~DescriptionFile() { std::remove(path.c_str()); }
};

TEST_CASE("a large U-Net is planned under any workspace cap") {
  stand_in::reset();
  const auto planner = cuda_planner({});
  const Index side = GENERATE(127, 128, 129);
  for (const std::size_t cap : {std::size_t{1} << 20, std::size_t{64} << 20, std::size_t{1} << 30}) {
    INFO(side << " nodes a side, under " << cap << " bytes");
    const MemoryPlan plan = plan_unet(planner, side, cap);
    CHECK(plan.workspace_bytes <= cap);
    CHECK(plan.arena_bytes > static_cast<std::size_t>(side * side * side * 32 * 4));
  }
  CHECK(stand_in::device_memory_in_use() == 0);
}

TEST_CASE("a GPU's description gives the plan that the GPU itself does") {
  const auto gpu = fresh_gpu({});
  const DescriptionFile file(describe_device());
  const auto planner = detail::open_planner({.device_description = file.path});
  CHECK(planner->description() == gpu->description());
  CHECK(plan_unet(planner, 33, unlimited).arena_bytes == plan_unet(gpu, 33, unlimited).arena_bytes);
  CHECK_THROWS_WITH(planner->allocate(256), mentions("only a description"));
}

TEST_CASE("an open GPU's context is counted once") {
  const auto gpu = fresh_gpu({});
  stand_in::leave_free(600 << 20);
  const detail::MemoryBudget budget(*gpu, std::nullopt);
  CHECK(budget.fits({.arena_bytes = 300 << 20}));
  CHECK_FALSE(budget.fits({.arena_bytes = 600 << 20}));
  CHECK(detail::gpu_identity() == detail::gpu_identity());
}

TEST_CASE("a GPU's plan is held to the host's memory, and to a rank's share of either") {
  stand_in::reset();
  const auto planner = cuda_planner({});
  const MemoryPlan large_setup{.arena_bytes = 1 << 20, .setup_bytes = std::size_t{1} << 30};
  const detail::MemoryBudget capped(*planner, std::size_t{3} << 29);
  CHECK_FALSE(capped.fits(large_setup));
  CHECK_THROWS_WITH(capped.reject("it", large_setup), mentions("does not fit in the host's memory"));

  const struct Restore {
    ~Restore() { detail::MemoryBudget::take_only({}); }
  } restore;
  detail::MemoryBudget::take_only({.device_bytes = std::size_t{40} << 30});
  CHECK(detail::MemoryBudget(*planner, std::nullopt).limit() == std::size_t{40} << 30);
  detail::MemoryBudget::take_only({.host_bytes = 200 << 20});
  CHECK_THROWS_WITH(detail::plan(small_case("cantilever", 2), planner, {}), mentions("give --device cpu"));
}

TEST_CASE("a file that describes no GPU is refused by name") {
  stand_in::reset();
  CHECK_THROWS_WITH(cuda_planner("absent.json"), mentions("absent.json: cannot read"));
  CHECK_THROWS_WITH(cuda_planner("/dev/zero"), mentions("a regular file"));
  const DescriptionFile file(GENERATE("", "H100", "[1]", R"({"deviceName": "x"})",
                                      R"({"deviceName": "x", "multiProcessorCount": 0, "totalGlobalMem": 1})",
                                      R"({"deviceName": "x", "multiProcessorCount": 9, "totalGlobalMem": 1})"));
  CHECK_THROWS_WITH(cuda_planner(file.path), mentions(file.path));
}

}  // namespace
}  // namespace fempinn::test
