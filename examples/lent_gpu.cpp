// A program that owns the GPU lends fempinn its stream and its memory. The losses are those of a run that has its own.
#include <algorithm>
#include <cstdio>

#include <cuda_runtime_api.h>

#include <fempinn/fempinn.hpp>

using namespace fempinn;

namespace {

void require(cudaError_t status) {
  if (status != cudaSuccess) throw Error(Failure::device, cudaGetErrorString(status));
}

}  // namespace

int main() try {
  Case family = example_case("cantilever", {.cells = {8, 3, 3}, .samples = 32});
  family.settings.device = Device::cuda;
  family.settings.steps = 20;

  const std::size_t bytes = plan(family).largest_arena_bytes;
  cudaStream_t stream = nullptr;
  void* arena = nullptr;
  require(cudaStreamCreate(&stream));
  require(cudaMalloc(&arena, bytes));
  Results lent;
  run(family, lent, {}, {.arena = {static_cast<std::byte*>(arena), bytes}, .cuda_stream = stream});
  require(cudaFree(arena));
  require(cudaStreamDestroy(stream));

  Results own;
  run(family, own);
  const bool are_same = std::equal(lent.history.begin(), lent.history.end(), own.history.begin(), own.history.end(),
                                   [](const HistoryRow& a, const HistoryRow& b) { return a.loss == b.loss; });
  std::printf("In %zu lent bytes, the losses are %s.\n", bytes, are_same ? "the same" : "not the same");
  return are_same ? 0 : 1;
} catch (const Error& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return static_cast<int>(error.failure());
}
