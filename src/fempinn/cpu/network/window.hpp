// Copies between an image and a small dense box, in which the arithmetic meets no edges and no part-filled vectors.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include <fempinn/cpu/network/routines.hpp>

namespace fempinn::detail::cpu {

/// Point p of the box is the image's point first + step p. It may lie outside the image.
struct Window {
  std::array<Index, 3> image_extents, first, step, extents;
  Index sample, channel;  ///< The sample, and the first channel that is copied.
  Index image_channels;
  Index channels;  ///< The number of channels that are copied.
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
  Window of_copy() const { return {extents, {0, 0, 0}, {1, 1, 1}, extents, 0, 0, pitch, pitch, pitch, line}; }
  /// The same points with all their channels, in another image on this lattice.
  Window in_image(Index other_sample, Index count) const {
    return {image_extents, first, step, extents, other_sample, 0, count, count, count, extents[2] * count};
  }
  /// The part of the box from `corner` on, as a box of its own.
  Window part(const std::array<Index, 3>& corner, const std::array<Index, 3>& part_extents) const {
    Window window = *this;
    for (int axis = 0; axis < 3; ++axis) window.first[axis] += step[axis] * corner[axis];
    window.extents = part_extents;
    window.line = part_extents[2] * pitch;
    return window;
  }

  /// The offset in the image of the line's point `w`, or -1 if the line lies outside.
  Index image_offset(Index d, Index h, Index w) const {
    d = first[0] + step[0] * d;
    h = first[1] + step[1] * h;
    if (d < 0 || d >= image_extents[0] || h < 0 || h >= image_extents[1]) return -1;
    const Index image_line = (sample * image_extents[0] + d) * image_extents[1] + h;
    return (image_line * image_extents[2] + first[2] + step[2] * w) * image_channels + channel;
  }

  /// Calls visit(offset, points) for each line that meets the image, with the offset there of its point `begin()`.
  template <class Visitor>
  void for_each_line(const Visitor& visit) const {
    const Index w = begin(), points = end() - w;
    for (Index d = 0; d < extents[0] && points > 0; ++d) {
      for (Index h = 0; h < extents[1]; ++h) {
        if (const Index offset = image_offset(d, h, w); offset >= 0) visit(offset, points);
      }
    }
  }

  /// Calls visit(offset, length) for each stretch of the image that the window takes.
  template <class Visitor>
  void for_each_stretch(const Visitor& visit) const {
    for_each_line([&](Index offset, Index points) {
      if (step[2] == 1 && channels == image_channels) return visit(offset, points * channels);
      for (Index point = 0; point < points; ++point) visit(offset + point * step[2] * image_channels, channels);
    });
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

/// An image to be read. With `activate`, its values count as the SiLU of what is stored.
template <class Real>
struct Image {
  const Real* values;
  void (*activate)(Real* target, const Real* source, Index length) = nullptr;
};

/// Fills the box, with zeros wherever the image has no value.
template <class Real>
void load_window(const Window& window, const Image<Real>& image, Real* box) {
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
      const Real* from = image.values + offset;
      Real* to = box + begin * window.pitch;
      if (!image.activate || !window.contiguous()) {
        copy_points(from, window.step[2] * window.image_channels, to, window.pitch, end - begin, window.channels);
        from = to;
      }
      if (image.activate) image.activate(to, from, (end - begin) * window.pitch);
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
