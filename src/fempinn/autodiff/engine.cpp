#include <fempinn/autodiff/engine.hpp>

#include <algorithm>
#include <atomic>
#include <optional>

#include <fempinn/autodiff/lowering.hpp>
#include <fempinn/autodiff/planner.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/float_environment.hpp>

namespace fempinn {
namespace {

/// Each engine numbers its programs from a start of its own, so that it can refuse another engine's program.
std::int64_t unused_program_numbers() {
  static std::atomic<std::int64_t> engines{0};
  return ++engines << 24;
}

}  // namespace

struct Engine::State {
  State(std::shared_ptr<Backend> backend, const EngineOptions& options)
      : options(options), storage(std::move(backend)), tape(storage) {}

  bool bound() const { return storage.arena() != nullptr; }

  void capture(FunctionRef<void(Tape&)> body) {
    if (recording) detail::refuse("a program cannot be recorded while another one is");
    recording = true;
    struct Finally {
      bool& flag;
      ~Finally() { flag = false; }
    } const finally{recording};
    tape.reset();
    body(tape);
  }

  /// Plans what is on the tape.
  Program add(std::string name) {
    if (bound()) {
      detail::fail(Failure::memory,
                   "program '{}' differs from all that were planned, and bound memory never grows: record every "
                   "variant before the first run, and keep what changes from step to step in variables",
                   name);
    }
    schedules.push_back(lower(std::move(name), tape.recording_, storage, options));
    recordings.push_back(tape.recording_);
    plan.reset();
    return program_at(std::ssize(schedules) - 1);
  }

  Program program_at(Index position) const { return static_cast<Program>(first_program + position); }

  std::int64_t first_program = unused_program_numbers();
  EngineOptions options;
  detail::Storage storage;
  Tape tape;
  bool recording = false;
  std::size_t budget = unlimited;
  std::optional<MemoryPlan> plan;
  // Each of these lists has one entry for each program.
  std::vector<detail::Recording> recordings;
  std::vector<detail::Schedule> schedules;
  std::vector<detail::Layout> layouts;
  std::vector<std::unique_ptr<detail::Executable>> executables;
};

Engine::Engine(std::shared_ptr<Backend> backend, const EngineOptions& options) {
  if (!backend) detail::refuse("an engine needs a back end, as open_backend gives one");
  state_ = std::make_unique<State>(std::move(backend), options);
}

Engine::~Engine() = default;

Backend& Engine::backend() const { return state_->storage.backend(); }

Variable Engine::variable(std::string name, Role role, const Shape& shape, DType dtype) {
  const int index = state_->storage.add(std::move(name), role, {shape, dtype});
  state_->plan.reset();
  return {&state_->storage, index};
}

void Engine::defer(std::function<void()> fill, std::size_t scratch_bytes) {
  state_->storage.defer(std::move(fill), scratch_bytes);
}

void Engine::reserve_host(std::size_t bytes) { state_->storage.reserve_host(bytes); }

Program Engine::record(std::string name, FunctionRef<void(Tape&)> body) {
  state_->capture(body);
  const Program program = state_->add(std::move(name));
  state_->tape.reset();
  return program;
}

const MemoryPlan& Engine::fit(std::size_t arena_budget) {
  State& state = *state_;
  if (state.bound() && state.plan) return *state.plan;
  state.budget = arena_budget;
  const std::size_t room = arena_budget - std::min(arena_budget, state.storage.variable_bytes());
  state.layouts.clear();
  for (const detail::Schedule& schedule : state.schedules) {
    state.layouts.push_back(lay_out(schedule, room, state.options.reuse_memory));
  }
  return state.plan.emplace(describe(state.layouts, state.storage));
}

void Engine::bind() {
  const detail::DefaultFloatEnvironment environment;
  State& state = *state_;
  if (state.bound()) return;
  state.storage.allocate((state.plan ? *state.plan : fit(state.budget)).arena_bytes);
  for (const detail::Layout& layout : state.layouts) {
    state.executables.push_back(backend().bind(resolve(layout, state.storage)));
  }
  state.storage.fill();
}

void Engine::run(Program program) {
  const detail::DefaultFloatEnvironment environment;
  if (backend().stop_requested && backend().stop_requested()) detail::fail(Failure::stopped, "stopped on request");
  const auto index = static_cast<std::size_t>(static_cast<std::int64_t>(program) - state_->first_program);
  if (index >= state_->schedules.size()) detail::refuse("the program to run was not recorded on this engine");
  bind();
  state_->executables[index]->run();
}

void Engine::step(FunctionRef<void(Tape&)> body) {
  State& state = *state_;
  state.capture(body);
  const auto planned = std::find(state.recordings.begin(), state.recordings.end(), state.tape.recording_);
  const Program program =
      planned == state.recordings.end() ? state.add("step") : state.program_at(planned - state.recordings.begin());
  state.tape.reset();
  run(program);
}

}  // namespace fempinn
