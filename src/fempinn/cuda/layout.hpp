// Bodies that move values about. Arrays are seen as [outer, along, inner], and a thread writes one value.
#pragma once

#include <fempinn/autodiff/operation.hpp>
#include <fempinn/cuda/pack.hpp>

namespace fempinn::detail::cuda {

/// A Word is any type of the values' size.
template <class Word>
struct Concatenate {
  const Word* parts[max_inputs];
  Index widths[max_inputs];  ///< along * inner, of each part.
  Divisor width;             ///< Their sum.
  Word* output;

  FEMPINN_PORTABLE void operator()(Index thread) const {
    Index outer = thread;
    Index column = width.split(outer);
    int part = 0;
    while (column >= widths[part]) column -= widths[part++];
    output[thread] = parts[part][outer * widths[part] + column];
  }
};

template <class Word>
struct Gather {
  const Word* source;
  const std::int32_t* indices;
  Word* output;
  Divisor inner, count;
  Index extent;  ///< The source's extent along the axis.

  FEMPINN_PORTABLE void operator()(Index thread) const {
    Index outer = thread;
    const Index within = inner.split(outer);
    const Index index = indices[count.split(outer)];
    output[thread] = index >= 0 && index < extent ? source[(outer * extent + index) * inner.value() + within] : Word{};
  }
};

/// scatter_add without atomics: its indices are sorted, so each output can sum its own terms in their order. A key
/// holds an index above its position, which makes all keys differ.
FEMPINN_PORTABLE std::uint64_t scatter_key(std::int32_t index, Index position) {
  return std::uint64_t{static_cast<std::uint32_t>(index)} << 32 | static_cast<std::uint64_t>(position);
}

/// The first position of the sorted keys [begin, end) whose key is not below `key`.
FEMPINN_PORTABLE Index first_not_below(const std::uint64_t* keys, Index begin, Index end, std::uint64_t key) {
  while (begin < end) {
    const Index middle = (begin + end) / 2;
    if (keys[middle] < key) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return begin;
}

/// Makes sorted runs of `run` keys, by counting.
struct SortRuns {
  static constexpr Index run = 64;
  const std::int32_t* indices;
  std::uint64_t* sorted;
  Index count;

  FEMPINN_PORTABLE void operator()(Index position) const {
    const Index begin = position / run * run;
    const std::uint64_t key = scatter_key(indices[position], position);
    Index place = begin;
    for (Index k = begin; k < begin + run && k < count; ++k) place += scatter_key(indices[k], k) < key;
    sorted[place] = key;
  }
};

/// Merges each pair of sorted runs, whose length is a power of two.
struct MergeRuns {
  const std::uint64_t* keys;
  std::uint64_t* merged;
  Index count, run;

  FEMPINN_PORTABLE void operator()(Index position) const {
    const Index other = (position & ~(run - 1)) ^ run;
    const Index end = other + run < count ? other + run : count;
    merged[(position & ~run) + first_not_below(keys, other, end, keys[position]) - other] = keys[position];
  }
};

template <class Real>
struct SumScattered {
  const Real* source;
  const std::uint64_t* keys;
  Real* output;
  Divisor inner, extent;
  Index count;

  FEMPINN_PORTABLE void operator()(Index thread) const {
    Index outer = thread;
    const Index within = inner.split(outer);
    const auto index = static_cast<std::uint64_t>(extent.split(outer));
    double total = 0;
    for (Index k = first_not_below(keys, 0, count, index << 32); k < count && keys[k] >> 32 == index; ++k) {
      total += source[(outer * count + static_cast<std::uint32_t>(keys[k])) * inner.value() + within];
    }
    output[thread] = static_cast<Real>(total);
  }
};

}  // namespace fempinn::detail::cuda
