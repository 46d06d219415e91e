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
  Index extent;  ///< Of the source.

  FEMPINN_PORTABLE void operator()(Index thread) const {
    Index outer = thread;
    const Index within = inner.split(outer);
    const Index index = indices[count.split(outer)];
    output[thread] = index >= 0 && index < extent ? source[(outer * extent + index) * inner.value() + within] : Word{};
  }
};

}  // namespace fempinn::detail::cuda
