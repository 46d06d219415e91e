// Copies between an image and a small dense box, in which the arithmetic meets no edges and no part-filled vectors.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include <fempinn/core/shape.hpp>

namespace fempinn::detail::cpu {

inline constexpr Index cache_line_bytes = 64;

/// Point p of the box is the image's point first + step p. It may lie outside the image.
struct Window {
  std::array<Index, 3> image_extents, first, step, extents;
  Index start;  ///< The offset of the sample, and of the first channel, in the batch of images.
  Index image_channels;
  Index channels;  ///< Those that are copied.
  Index pitch;     ///< Values from one point of the box to the next along W.
  Index line;      ///< Values from one line of the box to the next.

  /// The points [begin, end) along W that lie in the image.
  Index begin() const { return std::min(end(), divide_up(std::max<Index>(-first[2], 0), step[2])); }
  Index end() const { return std::clamp<Index>(divide_up(image_extents[2] - first[2], step[2]), 0, extents[2]); }

  /// Whether a line is laid out in the image as in the box, so that it can be worked on where it lies.
  bool contiguous() const { return step[2] == 1 && image_channels == pitch && channels == pitch; }
  /// The offset in the image of a box that is one contiguous line inside it, and so needs no copy at all; or else -1.
  Index whole_offset() const {
    const bool whole = extents[0] == 1 && extents[1] == 1 && contiguous() && begin() == 0 && end() == extents[2];
    return whole ? image_offset(0, 0, 0) : -1;
  }
  /// The same box, with a dense copy of it for its image.
  Window of_copy() const { return {extents, {0, 0, 0}, {1, 1, 1}, extents, 0, pitch, pitch, pitch, line}; }

  /// The offset in the image of the line's point `w`, or -1 if the line lies outside.
  Index image_offset(Index d, Index h, Index w) const {
    d = first[0] + step[0] * d;
    h = first[1] + step[1] * h;
    if (d < 0 || d >= image_extents[0] || h < 0 || h >= image_extents[1]) return -1;
    return start + ((d * image_extents[1] + h) * image_extents[2] + first[2] + step[2] * w) * image_channels;
  }
};

template <class Real>
void copy_points(const Real* from, Index from_step, Real* to, Index to_step, Index points, Index channels) {
  if (from_step == channels && to_step == channels) {
    std::memcpy(to, from, points * channels * sizeof(Real));
    return;
  }
  // Pieces of a fixed size are single moves, where a call for each point would cost more than its arithmetic.
  constexpr Index piece = 16 / sizeof(Real);
  for (Index point = 0; point < points; ++point, from += from_step, to += to_step) {
    if (channels < piece) {
      for (Index k = 0; k < piece - 1; ++k) {
        if (k < channels) to[k] = from[k];
      }
      continue;
    }
    for (Index k = 0; k < channels - piece; k += piece) std::memcpy(to + k, from + k, 16);
    std::memcpy(to + channels - piece, from + channels - piece, 16);
  }
}

/// Asks the cache for one of `parts` shares of the window's lines. They are too short and too many for the processor
/// to foresee.
template <class Real>
void prefetch_window(const Window& window, const Real* image, Index part, Index parts) {
  const Index lines = window.extents[0] * window.extents[1];
  if (part >= lines) return;
  const Index begin = window.begin(), length = (window.end() - begin) * window.image_channels;
  for (Index line = part; line < lines; line += parts) {
    const Index offset = window.image_offset(line / window.extents[1], line % window.extents[1], begin);
    for (Index k = 0; offset >= 0 && k < length; k += cache_line_bytes / Index{sizeof(Real)}) {
      __builtin_prefetch(image + offset + k, 0, 2);
      // GCC takes a loop of prefetches alone for one without effect, and drops it.
      std::atomic_signal_fence(std::memory_order_seq_cst);
    }
  }
}

/// Fills the box, with zeros wherever the image has no value.
template <class Real>
void load_window(const Window& window, const Real* image, Real* box) {
  const Index begin = window.begin(), end = window.end();
  for (Index d = 0; d < window.extents[0]; ++d) {
    for (Index h = 0; h < window.extents[1]; ++h, box += window.line) {
      const Index offset = begin < end ? window.image_offset(d, h, begin) : -1;
      if (offset < 0 || window.channels < window.pitch) {
        std::fill_n(box, window.line, Real(0));
      } else {
        std::fill_n(box, begin * window.pitch, Real(0));
        std::fill(box + end * window.pitch, box + window.line, Real(0));
      }
      if (offset < 0) continue;
      copy_points(image + offset, window.step[2] * window.image_channels, box + begin * window.pitch, window.pitch,
                  end - begin, window.channels);
    }
  }
}

/// Writes the points of the box that lie in the image.
template <class Real>
void store_window(const Window& window, const Real* box, Real* image) {
  const Index begin = window.begin(), end = window.end();
  for (Index d = 0; d < window.extents[0]; ++d) {
    for (Index h = 0; h < window.extents[1]; ++h, box += window.line) {
      const Index offset = window.image_offset(d, h, begin);
      if (offset < 0) continue;
      copy_points(box + begin * window.pitch, window.pitch, image + offset, window.step[2] * window.image_channels,
                  end - begin, window.channels);
    }
  }
}

}  // namespace fempinn::detail::cpu
