// Takes the place of src/fempinn/cuda/entry_points.cuh when the host compiler builds a .cu file.
#pragma once

#include <fempinn/cuda/stream.hpp>

#include "stand_in.hpp"

namespace fempinn::detail::cuda {

/// What CUB does: a tree over the members.
template <class Body>
auto join_members(const Body& body, Index row, int first, int count, int members) -> decltype(body.part(row, 0, 0)) {
  if (count == 1) return body.part(row, first, members);
  const auto later = join_members(body, row, first + count / 2, count / 2, members);
  return body.join(join_members(body, row, first, count / 2, members), later);
}

template <class Body>
const void* thread_entry_point() {
  static const stand_in::EntryPoint entry{
      sizeof(Body), false, [](const void* body, Index thread, int) { (*static_cast<const Body*>(body))(thread); }};
  return &entry;
}

template <class Body>
const void* team_entry_point() {
  static const stand_in::EntryPoint entry{sizeof(Body), true, [](const void* erased, Index row, int members) {
                                            const Body& body = *static_cast<const Body*>(erased);
                                            body.finish(row, join_members(body, row, 0, members, members));
                                          }};
  return &entry;
}

/// The lanes of a warp, in step. A lane at either end is sent its own values, as by CUB.
template <class Body>
void march_warp(const void* erased, Index warp, int /*members*/) {
  const Body& body = *static_cast<const Body*>(erased);
  typename Body::Lane lanes[warp_lanes]{};
  for (int k = 0; k < warp_lanes; ++k) {
    bool writes = false;
    const Index slot = march_slot(warp, k, body.slots(), writes);
    body.start(lanes[k], slot, writes);
  }
  for (int step = 0; step < body.steps(); ++step) {
    decltype(body.read(lanes[0], 0)) read[warp_lanes];
    decltype(body.compute(lanes[0], 0, read[0])) computed[warp_lanes];
    for (int k = 0; k < warp_lanes; ++k) read[k] = body.read(lanes[k], step);
    for (int k = 0; k < warp_lanes; ++k) computed[k] = body.compute(lanes[k], step, read[k + (k + 1 < warp_lanes)]);
    for (int k = 0; k < warp_lanes; ++k) body.write(lanes[k], step, computed[k - (k > 0)]);
  }
}

template <class Body>
const void* march_entry_point() {
  static const stand_in::EntryPoint entry{sizeof(Body), true, march_warp<Body>};
  return &entry;
}

}  // namespace fempinn::detail::cuda

#define FEMPINN_THREAD_KERNEL(...) template const void* thread_entry_point<__VA_ARGS__>()
#define FEMPINN_TEAM_KERNEL(...) template const void* team_entry_point<__VA_ARGS__>()
#define FEMPINN_MARCH_KERNEL(...) template const void* march_entry_point<__VA_ARGS__>()
