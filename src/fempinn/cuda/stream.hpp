// How kernels are launched. A kernel is a body: a plain struct of device pointers and numbers, in a header, whose
// FEMPINN_PORTABLE members say what one thread does. Bodies use no barriers, atomics or warp intrinsics, so the host
// can run them too. A .cu file lists each body (see entry_points.cuh), and holds nothing else.
#pragma once

#include <type_traits>

#include <fempinn/core/portable.hpp>
#include <fempinn/core/shape.hpp>

struct CUstream_st;

namespace fempinn::detail::cuda {

inline constexpr int threads_per_block = 128;
inline constexpr int cell_bytes = 16;

/// How many threads share one row of a reduction. A body that always has the same may say so, as `Body::team`; only
/// such a body can have quads.
enum class Team : int { thread = 1, quad = 4, octet = 8, warp = 32, block = 128 };

template <class Body>
const void* thread_entry_point();
template <class Body>
const void* team_entry_point();
template <class Body>
const void* march_entry_point();

/// Of a warp's lanes in a march, the first and the last only serve their neighbours.
inline constexpr int warp_lanes = 32, writing_lanes = warp_lanes - 2;

/// The slot of one lane of one warp.
FEMPINN_PORTABLE Index march_slot(Index warp, int lane, Index slots, bool& writes) {
  const Index slot = warp * writing_lanes + lane - 1;
  writes = lane > 0 && lane <= writing_lanes && slot < slots;
  return slot < 0 ? 0 : slot < slots ? slot : slots - 1;
}

class Stream {
 public:
  explicit Stream(CUstream_st* handle = nullptr) : handle_(handle) {}
  CUstream_st* handle() const { return handle_; }

  /// Starts body(thread) for each Index in [0, threads), in any order. Neighbouring threads share a warp. `cells` is
  /// for a body that uses Cells.
  template <class Body>
  void launch(Index threads, const Body& body, int cells = 0) const {
    static_assert(std::is_trivially_copyable_v<Body>);
    start(thread_entry_point<Body>(), &body, threads, 1, threads_per_block, cells);
  }

  /// For each Index in [0, rows), every member of a team computes body.part(row, member, members). CUB joins the
  /// parts with body.join(a, b), in an order that the team's size fixes, and one member calls body.finish(row, total).
  template <class Body>
  void reduce(Index rows, Team team, const Body& body, int cells = 0) const {
    static_assert(std::is_trivially_copyable_v<Body>);
    start(team_entry_point<Body>(), &body, rows, static_cast<int>(team), static_cast<int>(Team::block), cells);
  }

  /// Each of body.slots() has a Body::Lane, which begins with body.start(lane, slot, writes). In each of body.steps(),
  /// `compute` takes what `read` returned in the next slot, and `write` takes what `compute` returned in the one
  /// before.
  template <class Body>
  void march(const Body& body) const {
    static_assert(std::is_trivially_copyable_v<Body>);
    start(march_entry_point<Body>(), &body, divide_up<Index>(body.slots(), writing_lanes), warp_lanes,
          threads_per_block, 0);
  }

  /// Sets every byte.
  void fill(void* device, int byte, std::size_t bytes) const;

 private:
  void start(const void* entry_point, const void* body, Index rows, int members, int block_size, int cells) const;

  CUstream_st* handle_;
};

}  // namespace fempinn::detail::cuda
