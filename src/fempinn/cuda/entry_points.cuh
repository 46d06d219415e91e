// The three __global__ functions of this back end, and its one use of CUB. A .cu file includes this and its bodies, and
// names each of them, inside the namespace:
//
//     FEMPINN_THREAD_KERNEL(Gather<float>);   // for Stream::launch
//     FEMPINN_TEAM_KERNEL(Matmul<float>);     // for Stream::reduce
//     FEMPINN_MARCH_KERNEL(StencilMarch<...>);  // for Stream::march
#pragma once

#include <cub/block/block_reduce.cuh>
#include <cub/util_ptx.cuh>
#include <cub/warp/warp_reduce.cuh>

#include <fempinn/cuda/stream.hpp>

namespace fempinn::detail::cuda {

template <class Body>
__global__ void __launch_bounds__(threads_per_block, 1) each_thread(const __grid_constant__ Body body, Index threads) {
  const Index thread = Index{blockIdx.x} * threads_per_block + threadIdx.x;
  if (thread < threads) body(thread);
}

template <int members, class Value, class Join>
__device__ Value join_in_warp(Value part, Join join) {
  using Reduce = cub::WarpReduce<Value, members>;
  __shared__ typename Reduce::TempStorage storage[static_cast<int>(Team::block) / members];
  return Reduce(storage[threadIdx.x / members]).Reduce(part, join);
}

template <class Body>
__global__ void __launch_bounds__(static_cast<int>(Team::block), 1)
    each_team(const __grid_constant__ Body body, Index rows, int members) {
  constexpr int block = static_cast<int>(Team::block);
  constexpr bool fixed_team = requires { Body::team; };
  if constexpr (fixed_team) members = static_cast<int>(Body::team);
  const Index row = (Index{blockIdx.x} * block + threadIdx.x) >> (__ffs(members) - 1);
  const int member = static_cast<int>(threadIdx.x) & (members - 1);

  using Value = decltype(body.part(row, member, members));
  Value value{};
  if (row < rows) value = body.part(row, member, members);

  const auto join = [&](const Value& a, const Value& b) { return body.join(a, b); };
  if constexpr (fixed_team) {
    if constexpr (Body::team != Team::thread) value = join_in_warp<static_cast<int>(Body::team)>(value, join);
  } else if (members == static_cast<int>(Team::octet)) {
    value = join_in_warp<static_cast<int>(Team::octet)>(value, join);
  } else if (members == static_cast<int>(Team::warp)) {
    value = join_in_warp<static_cast<int>(Team::warp)>(value, join);
  } else if (members == block) {
    using Reduce = cub::BlockReduce<Value, block>;
    __shared__ typename Reduce::TempStorage storage;
    value = Reduce(storage).Reduce(value, join);
  }
  if (row < rows && member == 0) body.finish(row, value);
}

template <class Body>
__global__ void __launch_bounds__(threads_per_block, 2) each_lane(const __grid_constant__ Body body, Index warps) {
  constexpr unsigned all = 0xffffffff;
  const Index warp = (Index{blockIdx.x} * threads_per_block + threadIdx.x) / warp_lanes;
  if (warp >= warps) return;
  bool writes;
  const Index slot = march_slot(warp, threadIdx.x % warp_lanes, body.slots(), writes);
  typename Body::Lane lane{};
  body.start(lane, slot, writes);
  for (int step = 0; step < body.steps(); ++step) {
    const auto next = cub::ShuffleDown<warp_lanes>(body.read(lane, step), 1, warp_lanes - 1, all);
    body.write(lane, step, cub::ShuffleUp<warp_lanes>(body.compute(lane, step, next), 1, 0, all));
  }
}

template <class Body>
const void* march_entry_point() {
  return reinterpret_cast<const void*>(&each_lane<Body>);
}

template <class Body>
const void* thread_entry_point() {
  return reinterpret_cast<const void*>(&each_thread<Body>);
}

template <class Body>
const void* team_entry_point() {
  return reinterpret_cast<const void*>(&each_team<Body>);
}

}  // namespace fempinn::detail::cuda

#define FEMPINN_THREAD_KERNEL(...) template const void* thread_entry_point<__VA_ARGS__>()
#define FEMPINN_TEAM_KERNEL(...) template const void* team_entry_point<__VA_ARGS__>()
#define FEMPINN_MARCH_KERNEL(...) template const void* march_entry_point<__VA_ARGS__>()
