#include <fempinn/autodiff/engine.hpp>

#include <algorithm>
#include <optional>

#include <fempinn/autodiff/lowering.hpp>
#include <fempinn/autodiff/planner.hpp>
#include <fempinn/core/fail.hpp>

namespace fempinn {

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
    return static_cast<Program>(schedules.size() - 1);
  }

  EngineOptions options;
  detail::Storage storage;
  Tape tape;
  bool recording = false;
  std::size_t budget = unlimited;
  std::optional<MemoryPlan> plan;
  // One of each a program.
  std::vector<detail::Recording> recordings;
  std::vector<detail::Schedule> schedules;
  std::vector<detail::Layout> layouts;
  std::vector<std::unique_ptr<detail::Executable>> executables;
};

Engine::Engine(std::shared_ptr<Backend> backend, const EngineOptions& options)
    : state_(std::make_unique<State>(std::move(backend), options)) {}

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
  State& state = *state_;
  if (state.bound()) return;
  state.storage.allocate((state.plan ? *state.plan : fit(state.budget)).arena_bytes);
  for (const detail::Layout& layout : state.layouts) {
    state.executables.push_back(backend().bind(resolve(layout, state.storage)));
  }
  state.storage.fill();
}

void Engine::run(Program program) {
  if (backend().stop_requested && backend().stop_requested()) detail::fail(Failure::stopped, "stopped on request");
  bind();
  const auto index = static_cast<std::size_t>(program);
  if (index >= state_->executables.size()) detail::refuse("the program to run was not recorded on this engine");
  state_->executables[index]->run();
}

void Engine::step(FunctionRef<void(Tape&)> body) {
  State& state = *state_;
  state.capture(body);
  const auto planned = std::find(state.recordings.begin(), state.recordings.end(), state.tape.recording_);
  const Program program =
      planned == state.recordings.end() ? state.add("step") : static_cast<Program>(planned - state.recordings.begin());
  state.tape.reset();
  run(program);
}

}  // namespace fempinn
