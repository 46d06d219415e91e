// A GPU made of host code, under which the CUDA back end runs unchanged. This executable defines the functions of the
// CUDA runtime itself, and builds the .cu files with the host compiler.
//
//   - Device memory is mapped without access while host code runs, and every load and store of a kernel is checked.
//   - Nothing on a stream happens until the host waits for it.
//   - A launch copies its arguments, and runs its grid in shuffled order. A graph runs in any order its edges allow.
//   - cuDNN's descriptors, heuristics and plans are the real library's, for an H100. Only their execution is replaced.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include <fempinn/core/shape.hpp>

namespace fempinn::stand_in {

/// Call this before opening a CUDA back end. It also clears an earlier fault, and undoes changes to cudnn_library().
void reset();

/// Until `reset`, the context and other programs leave only so much of the device free.
void leave_free(std::size_t bytes);

/// What the address of a __global__ function points to here.
struct EntryPoint {
  std::size_t body_bytes;
  bool has_teams;
  void (*run_row)(const void* body, Index row, int members);
};

void note_stream(const void* stream);
/// Since `reset`.
bool only_stream_used_is(const void* stream);

/// Adds device work to the stream, or to the graph being captured.
void enqueue(std::function<void()> work);
/// Within device work: faults unless these bytes are device memory.
void require_device_memory(const void* start, std::size_t bytes);
/// Within device work: fills these bytes with NaN, so that whatever else was there is missed.
void use_as_scratch(void* start, std::size_t bytes);
/// Within device work: ends it with an error that every later wait reports, as a GPU's is.
[[noreturn]] void fault(const char* reason);
/// Runs a kernel's threads with their loads and stores checked. They may also touch their stack, and `body`.
void run_checked(const void* body, std::size_t body_bytes, const std::function<void()>& threads);

struct DeviceFault {
  const char* reason;
};

/// Device memory, as cudaMalloc and cudaFree see it.
void* allocate_device_memory(std::size_t bytes);
void free_device_memory(void* start);
std::size_t device_memory_in_use();
void open_device_memory(bool accessible);

void replace_cudnn_execution();
void replace_lstm_execution();

}  // namespace fempinn::stand_in
