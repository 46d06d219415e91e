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

/// How many threads share one row of a reduction.
enum class Team : int { thread = 1, octet = 8, warp = 32, block = 256 };

template <class Body>
const void* thread_entry_point();
template <class Body>
const void* team_entry_point();

class Stream {
 public:
  explicit Stream(CUstream_st* handle = nullptr) : handle_(handle) {}
  CUstream_st* handle() const { return handle_; }

  /// Starts body(thread) for each Index in [0, threads), in any order. Neighbouring threads share a warp.
  template <class Body>
  void launch(Index threads, const Body& body) const {
    static_assert(std::is_trivially_copyable_v<Body>);
    start(thread_entry_point<Body>(), divide_up<Index>(threads, threads_per_block), threads_per_block, &body, threads);
  }

  /// For each Index in [0, rows), every member of a team computes body.part(row, member, members). CUB joins the
  /// parts with body.join(a, b), in an order that the team's size fixes, and one member calls body.finish(row, total).
  template <class Body>
  void reduce(Index rows, Team team, const Body& body) const {
    static_assert(std::is_trivially_copyable_v<Body>);
    constexpr int block = static_cast<int>(Team::block);
    const int members = static_cast<int>(team);
    start(team_entry_point<Body>(), divide_up<Index>(rows, block / members), block, &body, rows, members);
  }

 private:
  void start(const void* entry_point, Index blocks, int block_size, const void* body, Index count,
             int members = 1) const;

  CUstream_st* handle_;
};

}  // namespace fempinn::detail::cuda
