// float32 convolutions of stride 1 over few channels, which leave most of each of cuDNN's matrix tiles empty. The unit
// of work is a strip: neighbouring points along W, which share what they load.
#pragma once

#include <fempinn/cuda/pack.hpp>

namespace fempinn::detail::cuda {

/// `width` is the kernel's extent along W, `points` the length of a strip, and `run` the channels in one load.
template <int width, int points, int run>
struct Strips {
  static constexpr int length = points, channels_in_run = run;
  using Channels = Pack<float, run>;

  Divisor across, rows, planes;  ///< The strips in a row, H, and D.
  int row_length;                ///< W
  int kernel_planes, kernel_rows;

  struct Strip {
    Index first;  ///< Its first point, counted through the whole batch.
    int d, h, w;
  };

  FEMPINN_PORTABLE Strip strip(Index index) const {
    const int w = static_cast<int>(across.split(index)) * points;
    const Index first = index * row_length + w;
    const int h = static_cast<int>(rows.split(index));
    return {first, static_cast<int>(planes.split(index)), h, w};
  }

  /// Moves a strip by a tap of the kernel along D and H. False if that takes it off the lattice.
  FEMPINN_PORTABLE bool shift(Strip& strip, int kd, int kh) const {
    const int dd = kd - kernel_planes / 2, dh = kh - kernel_rows / 2;
    strip.first += (dd * rows.value() + dh) * row_length;
    return strip.d + dd >= 0 && strip.d + dd < planes.value() && strip.h + dh >= 0 && strip.h + dh < rows.value();
  }

  /// One run of channels along a strip and its halo, with zeros beyond the row's ends.
  template <int count>
  FEMPINN_PORTABLE void load(Channels (&values)[count], const float* channel, int channels, const Strip& strip) const {
    constexpr int halo = (count - points) / 2;
    const float* first = channel + strip.first * channels;
    FEMPINN_UNROLL
    for (int k = 0; k < count; ++k) {
      const bool inside = static_cast<unsigned>(strip.w + k - halo) < static_cast<unsigned>(row_length);
      values[k] = inside ? Channels::load(first + (k - halo) * channels) : Channels{};
    }
  }
};

/// A team for each strip and each `group` of channels that it writes; the members share out the channels that it
/// reads. With `adjoint` it is the gradient of the input: the same sum with the kernel mirrored and transposed.
template <int width, int points, int run, int group, Team members, bool adjoint>
struct NarrowConvolution {
  static constexpr int channels_in_group = group;
  static constexpr Team team = members;
  using Lattice = Strips<width, points, run>;
  using Channels = typename Lattice::Channels;
  using Sums = Pack<float, points * group>;

  const float *source, *weights, *bias;
  float* target;
  Lattice lattice;
  Divisor groups;
  int reads, writes;  ///< Channels.

  FEMPINN_PORTABLE Sums part(Index index, int member, int member_count) const {
    const int first_written = static_cast<int>(groups.split(index)) * group;
    const auto centre = lattice.strip(index);
    Sums sums{};
    for (int kd = 0; kd < lattice.kernel_planes; ++kd) {
      for (int kh = 0; kh < lattice.kernel_rows; ++kh) {
        auto strip = centre;
        if (!lattice.shift(strip, kd, kh)) continue;
        for (int read = member * run; read < reads; read += member_count * run) {
          Channels values[points + width - 1];
          lattice.load(values, source + read, reads, strip);
          add_taps(sums, values, (kd * lattice.kernel_rows + kh) * width, read, first_written);
        }
      }
    }
    return sums;
  }

  FEMPINN_PORTABLE Sums join(const Sums& a, const Sums& b) const { return a + b; }

  FEMPINN_PORTABLE void finish(Index index, const Sums& sums) const {
    const int first_written = static_cast<int>(groups.split(index)) * group;
    const auto strip = lattice.strip(index);
    FEMPINN_UNROLL
    for (int o = 0; o < group; o += run) {
      if (first_written + o >= writes) break;
      const Channels offset = bias ? Channels::load(bias + first_written + o) : Channels{};
      FEMPINN_UNROLL
      for (int p = 0; p < points; ++p) {
        Channels values = offset;
        FEMPINN_UNROLL
        for (int k = 0; k < run; ++k) values[k] += sums[p * group + o + k];
        if (strip.w + p < lattice.row_length) values.store(target + (strip.first + p) * writes + first_written + o);
      }
    }
  }

 private:
  FEMPINN_PORTABLE void add_taps(Sums& sums, const Channels* values, int first_tap, int read, int first_written) const {
    const int taps = lattice.kernel_planes * lattice.kernel_rows * width;
    FEMPINN_UNROLL
    for (int o = 0; o < group; o += run) {
      const int written = first_written + o < writes ? first_written + o : 0;  // What lies beyond is not stored.
      FEMPINN_UNROLL
      for (int kw = 0; kw < width; ++kw) {
        const int tap = first_tap + kw;
        FEMPINN_UNROLL
        for (int line = 0; line < run; ++line) {
          const Channels factors =
              Channels::load(adjoint ? weights + ((read + line + 1) * taps - 1 - tap) * writes + written
                                     : weights + ((written + line) * taps + tap) * reads + read);
          FEMPINN_UNROLL
          for (int k = 0; k < points * run; ++k) {
            const int p = k % points, along = k / points;
            sums[p * group + o + (adjoint ? along : line)] += factors[along] * values[p + kw][adjoint ? line : along];
          }
        }
      }
    }
  }
};

/// A team for each row of taps, `group` output channels, run of input channels, and share of the strips. The shares'
/// results follow one another.
template <int width, int points, int run, int group, Team members>
struct NarrowWeightGradient {
  static constexpr int channels_in_group = group;
  static constexpr Team team = members;
  using Lattice = Strips<width, points, run>;
  using Channels = typename Lattice::Channels;
  using Sums = Pack<float, group * width * run>;

  const float *image, *gradient;
  float* target;
  Lattice lattice;
  Divisor runs, groups, tap_rows;
  int inputs, outputs;  ///< Channels.
  Index strips, shares;

  FEMPINN_PORTABLE Sums part(Index share, int member, int member_count) const {
    const int input = static_cast<int>(runs.split(share)) * run;
    const int first_output = static_cast<int>(groups.split(share)) * group;
    const int tap_row = static_cast<int>(tap_rows.split(share));
    const int kd = tap_row / lattice.kernel_rows, kh = tap_row % lattice.kernel_rows;
    Sums sums{};
    for (Index index = share * member_count + member; index < strips; index += shares * member_count) {
      const auto centre = lattice.strip(index);
      auto strip = centre;
      if (!lattice.shift(strip, kd, kh)) continue;
      Channels values[points + width - 1];
      lattice.load(values, image + input, inputs, strip);
      FEMPINN_UNROLL
      for (int o = 0; o < group; o += run) {
        Channels slopes[points];
        lattice.load(slopes, gradient + (first_output + o < outputs ? first_output + o : 0), outputs, centre);
        FEMPINN_UNROLL
        for (int p = 0; p < points; ++p) {
          FEMPINN_UNROLL
          for (int k = 0; k < run * width * run; ++k) {
            sums[o * width * run + k] += slopes[p][k / (width * run)] * values[p + k / run % width][k % run];
          }
        }
      }
    }
    return sums;
  }

  FEMPINN_PORTABLE Sums join(const Sums& a, const Sums& b) const { return a + b; }

  FEMPINN_PORTABLE void finish(Index share, const Sums& sums) const {
    const Index input = runs.split(share) * run;
    const Index first_output = groups.split(share) * group;
    const Index tap_row = tap_rows.split(share);
    FEMPINN_UNROLL
    for (int o = 0; o < group; ++o) {
      if (first_output + o >= outputs) break;
      float* row = target + ((share * outputs + first_output + o) * tap_rows.value() + tap_row) * width * inputs;
      FEMPINN_UNROLL
      for (int kw = 0; kw < width; ++kw) {
        Channels values;
        FEMPINN_UNROLL
        for (int k = 0; k < run; ++k) values[k] = sums[(o * width + kw) * run + k];
        values.store(row + kw * inputs + input);
      }
    }
  }
};

// The shapes that were fastest on Hopper.
using ThinConvolution = NarrowConvolution<3, 6, 4, 4, Team::thread, false>;
template <bool adjoint>
using SmallConvolution = NarrowConvolution<3, 3, 4, 8, Team::quad, adjoint>;
using PointConvolution = NarrowConvolution<1, 2, 2, 6, Team::quad, false>;
template <int run>
using RowWeightGradient = NarrowWeightGradient<3, 6, run, 8, run == 1 ? Team::octet : Team::quad>;
using PointWeightGradient = NarrowWeightGradient<1, 3, 1, 8, Team::octet>;

}  // namespace fempinn::detail::cuda
