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

}  // namespace fempinn::detail::cuda

#define FEMPINN_THREAD_KERNEL(...) template const void* thread_entry_point<__VA_ARGS__>()
#define FEMPINN_TEAM_KERNEL(...) template const void* team_entry_point<__VA_ARGS__>()
