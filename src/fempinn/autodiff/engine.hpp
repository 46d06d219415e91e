#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include <fempinn/autodiff/backend.hpp>
#include <fempinn/autodiff/memory_plan.hpp>
#include <fempinn/autodiff/tape.hpp>
#include <fempinn/core/function_ref.hpp>

namespace fempinn {

struct EngineOptions {
  /// The most workspace that one kernel may take.
  std::size_t workspace_cap = unlimited;
  /// Switches for tests. Without reuse every tensor has bytes of its own; without fusion, a kernel of its own.
  bool reuse_memory = true;
  bool fuse = true;
};

/// Names a recorded program to the engine that recorded it.
enum class Program : std::int64_t {};

/// Owns variables, programs and the one allocation that they share:
///
///     variable, record  ->  fit  ->  bind  ->  run, run, ...
///
/// Until `bind`, no tensor has memory. From then on nothing can be added, and nothing is allocated.
class Engine {
 public:
  explicit Engine(std::shared_ptr<Backend> backend, const EngineOptions& options = {});
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  Backend& backend() const;

  Variable variable(std::string name, Role role, const Shape& shape, DType dtype);

  /// Has `bind` call `fill` once the arena exists, in the order of these calls, and then drop it. This is how large
  /// variables get their values without a plan paying for them. `scratch_bytes` bounds the host memory that it takes.
  void defer(std::function<void()> fill, std::size_t scratch_bytes = 0);
  /// Counts in the plan host memory that the caller will take beside the arena. Only the largest such figure counts.
  void reserve_host(std::size_t bytes);

  /// Resets the tape, has `body` record on it, fuses what it recorded and chooses the kernels.
  Program record(std::string name, FunctionRef<void(Tape&)> body);

  /// Lays out the arena, and so gives the memory of all that is recorded before any of it runs. Over `arena_budget`
  /// it recomputes activations instead of keeping them, with the same bits. If nothing fits, the plan is the smallest
  /// that was found: compare its arena_bytes.
  const MemoryPlan& fit(std::size_t arena_budget = unlimited);

  /// Makes the allocation, for the latest `fit` or for one without a budget.
  void bind();

  /// Starts a program, binding first if need be. Reading a variable waits for it.
  void run(Program program);

  /// Define-by-run: resets the tape, has `body` record on it, and runs the planned program that equals it. Before
  /// `bind` an unknown program is planned and bound; after it, one is an error, since memory never grows.
  void step(FunctionRef<void(Tape&)> body);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fempinn
