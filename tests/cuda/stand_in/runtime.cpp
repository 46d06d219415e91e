// The CUDA runtime, as far as the back end uses it. All streams are one queue.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <numeric>
#include <set>
#include <vector>

#include <cuda_runtime_api.h>

#include <fempinn/core/random.hpp>

#include "stand_in.hpp"

struct CUgraphNode_st {
  std::function<void()> work;
  std::vector<cudaGraphNode_t> followers;
  std::size_t predecessors = 0, waiting = 0;
};
struct CUgraph_st {
  std::shared_ptr<std::deque<CUgraphNode_st>> nodes = std::make_shared<std::deque<CUgraphNode_st>>();
};
struct CUgraphExec_st : CUgraph_st {};
struct CUevent_st {
  std::size_t position = 0;  ///< How much work had been queued when it was recorded.
};
struct CUstream_st {};

namespace fempinn::stand_in {
namespace {

constexpr std::size_t total_memory = std::size_t{80} << 30;

std::deque<std::function<void()>> queue;
std::size_t finished = 0;
std::size_t taken_by_others = 0;
const char* fault_reason = nullptr;
std::unique_ptr<CUgraph_st> capture;
std::vector<cudaGraphNode_t> capture_ends;
Random shuffler(1);
std::set<const void*> used_streams;

cudaError_t wait_until(std::size_t position) {
  if (capture) return cudaErrorStreamCaptureUnsupported;
  open_device_memory(true);
  for (; finished < position; ++finished) {
    try {
      if (!fault_reason) queue.front()();
    } catch (const DeviceFault& fault) {
      fault_reason = fault.reason;
    }
    queue.pop_front();
  }
  open_device_memory(false);
  return fault_reason ? cudaErrorIllegalAddress : cudaSuccess;
}

cudaError_t wait_for_all() { return wait_until(finished + queue.size()); }

void replay(std::deque<CUgraphNode_st>& nodes) {
  std::vector<cudaGraphNode_t> ready;
  for (CUgraphNode_st& node : nodes) {
    node.waiting = node.predecessors;
    if (node.waiting == 0) ready.push_back(&node);
  }
  while (!ready.empty()) {
    std::swap(ready[shuffler.below(std::ssize(ready))], ready.back());
    const CUgraphNode_st& node = *ready.back();
    ready.pop_back();
    node.work();
    for (CUgraphNode_st* follower : node.followers) {
      if (--follower->waiting == 0) ready.push_back(follower);
    }
  }
}

/// `slots` is how many rows the grid has room for. They are visited in strides that have no factor in common with it.
void run_grid(const EntryPoint& entry, const void* body, Index slots, Index rows, int members) {
  Index stride = 1 + shuffler.below(slots);
  while (std::gcd(stride, slots) != 1) ++stride;
  run_checked(body, entry.body_bytes, [&] {
    for (Index k = 0, row = shuffler.below(slots); k < slots; ++k, row = (row + stride) % slots) {
      if (row < rows) entry.run_row(body, row, members);
    }
  });
}

}  // namespace

void reset() {
  wait_for_all();
  fault_reason = nullptr;
  used_streams.clear();
  taken_by_others = 0;
  replace_cudnn_execution();
}

void leave_free(std::size_t bytes) { taken_by_others = total_memory - bytes; }

void note_stream(const void* stream) { used_streams.insert(stream); }
bool only_stream_used_is(const void* stream) { return used_streams == std::set{stream}; }

void enqueue(std::function<void()> work) {
  if (!capture) return queue.push_back(std::move(work));
  CUgraphNode_st& node = capture->nodes->emplace_back(CUgraphNode_st{std::move(work), {}, capture_ends.size()});
  for (CUgraphNode_st* end : capture_ends) end->followers.push_back(&node);
  capture_ends = {&node};
}

}  // namespace fempinn::stand_in

namespace device = fempinn::stand_in;

namespace {

template <class Object>
cudaError_t create_object(Object** object) {
  *object = new Object;
  return cudaSuccess;
}

template <class Object>
cudaError_t destroy_object(Object* object) {
  delete object;
  return cudaSuccess;
}

template <class T>
cudaError_t answer(T* place, T value) {
  *place = value;
  return cudaSuccess;
}

}  // namespace

cudaError_t cudaDriverGetVersion(int* version) { return answer(version, CUDART_VERSION); }
cudaError_t cudaGetDeviceCount(int* count) { return answer(count, 1); }
cudaError_t cudaGetDevice(int* number) { return answer(number, 0); }
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  if (attribute == cudaDevAttrComputeCapabilityMinor) return answer(value, 0);
  return attribute == cudaDevAttrComputeCapabilityMajor ? answer(value, 9) : cudaErrorInvalidValue;
}
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) { return answer(properties, cudaDeviceProp{}); }
cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t status) {
  return status == cudaErrorIllegalAddress ? device::fault_reason : "the stand-in refuses this call";
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *total = device::total_memory;
  return answer(free, *total - device::taken_by_others - device::device_memory_in_use());
}
cudaError_t cudaMalloc(void** start, size_t bytes) {
  *start = bytes != 0 && bytes < device::total_memory ? device::allocate_device_memory(bytes) : nullptr;
  return *start || bytes == 0 ? cudaSuccess : cudaErrorMemoryAllocation;
}
cudaError_t cudaFree(void* start) {
  const cudaError_t status = device::wait_for_all();
  device::free_device_memory(start);
  return status;
}
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* start) {
  try {
    device::require_device_memory(start, 1);
  } catch (const device::DeviceFault&) {
    return answer(&attributes->type, cudaMemoryTypeUnregistered);
  }
  return answer(&attributes->type, cudaMemoryTypeDevice);
}
cudaError_t cudaHostAlloc(void** start, size_t bytes, unsigned) { return answer(start, std::malloc(bytes)); }
cudaError_t cudaFreeHost(void* start) {
  const cudaError_t status = device::wait_for_all();
  std::free(start);
  return status;
}

cudaError_t cudaMemcpyAsync(void* target, const void* source, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  device::note_stream(stream);
  device::enqueue([=] {
    if (kind != cudaMemcpyHostToDevice) device::require_device_memory(source, bytes);
    if (kind != cudaMemcpyDeviceToHost) device::require_device_memory(target, bytes);
    std::memcpy(target, source, bytes);
  });
  return cudaSuccess;
}
cudaError_t cudaMemsetAsync(void* target, int byte, size_t bytes, cudaStream_t stream) {
  device::note_stream(stream);
  device::enqueue([=] {
    device::require_device_memory(target, bytes);
    std::memset(target, byte, bytes);
  });
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) { return create_object(stream); }
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return destroy_object(stream); }
cudaError_t cudaStreamSynchronize(cudaStream_t) { return device::wait_for_all(); }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) { return create_object(event); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return destroy_object(event); }
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  device::note_stream(stream);
  return answer(&event->position, device::finished + device::queue.size());
}
cudaError_t cudaEventSynchronize(cudaEvent_t event) { return device::wait_until(event->position); }

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                             cudaStream_t stream) {
  device::note_stream(stream);
  const auto& entry = *static_cast<const device::EntryPoint*>(function);
  if (grid.x == 0 || block.x == 0 || block.x > 1024 || entry.body_bytes > 4096 || shared_bytes > 48 << 10)
    return cudaErrorInvalidConfiguration;
  const auto* bytes = static_cast<const std::byte*>(arguments[0]);
  const auto rows = *static_cast<const fempinn::Index*>(arguments[1]);
  const int members = entry.has_teams ? *static_cast<const int*>(arguments[2]) : 1;
  device::enqueue([=, &entry, body = std::vector(bytes, bytes + entry.body_bytes)] {
    device::run_grid(entry, body.data(), fempinn::Index{grid.x} * block.x / members, rows, members);
  });
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t, cudaStreamCaptureMode) {
  if (device::capture) return cudaErrorIllegalState;
  device::capture = std::make_unique<CUgraph_st>();
  device::capture_ends.clear();
  return cudaSuccess;
}
#if CUDART_VERSION < 13000
#undef cudaStreamGetCaptureInfo
#define cudaStreamGetCaptureInfo cudaStreamGetCaptureInfo_v3
#define cudaStreamUpdateCaptureDependencies cudaStreamUpdateCaptureDependencies_v2
#endif
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t, cudaStreamCaptureStatus* status, unsigned long long*, cudaGraph_t*,
                                     const cudaGraphNode_t** nodes, const cudaGraphEdgeData**, size_t* count) {
  *nodes = device::capture_ends.data();
  *count = device::capture_ends.size();
  return answer(status, device::capture ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone);
}
cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t, cudaGraphNode_t* nodes, const cudaGraphEdgeData*,
                                                size_t count, unsigned flags) {
  if (!device::capture || flags != cudaStreamSetCaptureDependencies) return cudaErrorIllegalState;
  device::capture_ends.assign(nodes, nodes + count);
  return cudaSuccess;
}
cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus* status) {
  return answer(status, device::capture ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone);
}
cudaError_t cudaStreamEndCapture(cudaStream_t, cudaGraph_t* graph) {
  return device::capture ? answer(graph, device::capture.release()) : cudaErrorIllegalState;
}
cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return destroy_object(graph); }
cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long) {
  return answer(executable, new CUgraphExec_st{*graph});
}
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) { return destroy_object(executable); }
cudaError_t cudaGraphUpload(cudaGraphExec_t, cudaStream_t) { return cudaSuccess; }
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  device::note_stream(stream);
  device::enqueue([nodes = executable->nodes] { device::replay(*nodes); });
  return cudaSuccess;
}
