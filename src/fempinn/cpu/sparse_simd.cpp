// Sparse products. A row is read once for a tile of samples, whose sums stay in registers.
#include <fempinn/cpu/sparse_kernels.hpp>

#include <algorithm>

#include <fempinn/core/portable.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fempinn/cpu/sparse_simd.cpp"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fempinn::detail::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int sample_tile = 4;
constexpr std::uintptr_t prefetch_bytes = 2048;

/// One vector of channels, from `channel` on, of one row and `samples` samples.
template <int samples, class D, class Real>
HWY_INLINE void weighted_sum(D d, const SparseProduct<Real>& p, Index row, Index sample, Index channel) {
  const Real* x = p.x + sample * p.columns * p.width + channel;
  hn::Vec<D> sums[samples];
  FEMPINN_UNROLL
  for (int b = 0; b < samples; ++b) sums[b] = hn::Zero(d);
  for (Index k = p.matrix.starts[row]; k < p.matrix.starts[row + 1]; ++k) {
    const auto weight = hn::Set(d, p.matrix.values[k]);
    const Real* operand = x + Index{p.matrix.columns[k]} * p.width;
    FEMPINN_UNROLL
    for (int b = 0; b < samples; ++b) {
      sums[b] = hn::MulAdd(weight, hn::LoadU(d, operand + b * p.columns * p.width), sums[b]);
    }
  }
  FEMPINN_UNROLL
  for (int b = 0; b < samples; ++b) hn::StoreU(sums[b], d, p.y + ((sample + b) * p.rows + row) * p.width + channel);
}

/// Takes the widest vectors that the channels fill. The last one overlaps the one before it.
template <std::size_t most_lanes, class Real>
void weighted_rows(const SparseProduct<Real>& p, Index begin, Index end) {
  const hn::CappedTag<Real, most_lanes> d;
  const auto lanes = static_cast<Index>(hn::Lanes(d));
  if constexpr (most_lanes > 1) {
    if (p.width < lanes) return weighted_rows<most_lanes / 2>(p, begin, end);
  }
  for (Index row = begin; row < end; ++row) {
    for (Index next = 0; next < p.width; next += lanes) {
      const Index channel = std::min(next, p.width - lanes);
      Index sample = 0;
      for (; sample + sample_tile <= p.batch; sample += sample_tile)
        weighted_sum<sample_tile>(d, p, row, sample, channel);
      for (; sample < p.batch; ++sample) weighted_sum<1>(d, p, row, sample, channel);
    }
  }
}

/// A block's column lies along the lanes, so a load runs on into the next column, and those lanes are dropped. Each
/// sample has three sums, to hide their latency, and adds them in the same order whatever the tile.
template <int height, int samples, class Real>
HWY_INLINE void block_sum(const SparseProduct<Real>& p, Index row, Index sample) {
  constexpr int padded = height == 3 ? 4 : 8;
  const hn::CappedTag<Real, padded> d;
  const Index stride = p.columns * p.width;
  const Index first = p.matrix.starts[row];
  const Index last = p.matrix.starts[row + 1];
  Real results[samples][padded];
  for (std::size_t lane = 0; lane < height; lane += hn::Lanes(d)) {
    hn::Vec<decltype(d)> sums[samples][3];
    FEMPINN_UNROLL
    for (int b = 0; b < samples; ++b) sums[b][0] = sums[b][1] = sums[b][2] = hn::Zero(d);
    const Real* column = p.matrix.values + first * p.width * height + lane;
    const auto add_three_columns = [&](const Real* x) HWY_ATTR {
      __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(column) + prefetch_bytes));
      FEMPINN_UNROLL
      for (int j = 0; j < 3; ++j, column += height) {
        const auto values = hn::LoadU(d, column);
        FEMPINN_UNROLL
        for (int b = 0; b < samples; ++b) sums[b][j] = hn::MulAdd(values, hn::Set(d, x[b * stride + j]), sums[b][j]);
      }
    };
    const Real* x = p.x + sample * stride;
    if (p.width == 3) {
      for (Index k = first; k < last; ++k) add_three_columns(x + Index{p.matrix.columns[k]} * 3);
    } else {
      for (Index k = 2 * first; k < 2 * last; ++k)
        add_three_columns(x + Index{p.matrix.columns[k >> 1]} * 6 + (k & 1) * 3);
    }
    FEMPINN_UNROLL
    for (int b = 0; b < samples; ++b)
      hn::StoreU(hn::Add(hn::Add(sums[b][0], sums[b][1]), sums[b][2]), d, results[b] + lane);
  }
  FEMPINN_UNROLL
  for (int b = 0; b < samples; ++b) {
    const Index place = ((sample + b) * p.rows + row) * height;
    if (p.addend) {
      FEMPINN_UNROLL
      for (int i = 0; i < height; ++i) results[b][i] += p.addend[place + i];
    }
    std::copy_n(results[b], height, p.y + place);
  }
}

template <int height, class Real>
void block_rows(const SparseProduct<Real>& p, Index begin, Index end) {
  for (Index row = begin; row < end;) {
    // Most rows of one level of a triangular factor are empty.
    Index filled = row;
    while (p.addend && filled < end && p.matrix.starts[filled + 1] == p.matrix.starts[row]) ++filled;
    if (filled > row) {
      for (Index sample = 0; sample < p.batch; ++sample) {
        const Index place = (sample * p.rows + row) * height;
        std::copy_n(p.addend + place, (filled - row) * height, p.y + place);
      }
      row = filled;
      continue;
    }
    Index sample = 0;
    for (; sample + sample_tile <= p.batch; sample += sample_tile) block_sum<height, sample_tile>(p, row, sample);
    for (; sample + 2 <= p.batch; sample += 2) block_sum<height, 2>(p, row, sample);
    for (; sample < p.batch; ++sample) block_sum<height, 1>(p, row, sample);
    ++row;
  }
}

}  // namespace

void weighted_rows32(const SparseProduct<float>& p, Index begin, Index end) { weighted_rows<8>(p, begin, end); }
void weighted_rows64(const SparseProduct<double>& p, Index begin, Index end) { weighted_rows<4>(p, begin, end); }

void block_rows32(const SparseProduct<float>& p, Index begin, Index end) {
  p.height == 3 ? block_rows<3>(p, begin, end) : block_rows<6>(p, begin, end);
}
void block_rows64(const SparseProduct<double>& p, Index begin, Index end) {
  p.height == 3 ? block_rows<3>(p, begin, end) : block_rows<6>(p, begin, end);
}

}  // namespace fempinn::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fempinn::detail::cpu {

HWY_EXPORT(weighted_rows32);
HWY_EXPORT(weighted_rows64);
HWY_EXPORT(block_rows32);
HWY_EXPORT(block_rows64);

void sparse_product_rows(const SparseProduct<float>& product, Index begin, Index end) {
  HWY_DYNAMIC_DISPATCH(weighted_rows32)(product, begin, end);
}
void sparse_product_rows(const SparseProduct<double>& product, Index begin, Index end) {
  HWY_DYNAMIC_DISPATCH(weighted_rows64)(product, begin, end);
}
void block_product_rows(const SparseProduct<float>& product, Index begin, Index end) {
  HWY_DYNAMIC_DISPATCH(block_rows32)(product, begin, end);
}
void block_product_rows(const SparseProduct<double>& product, Index begin, Index end) {
  HWY_DYNAMIC_DISPATCH(block_rows64)(product, begin, end);
}

}  // namespace fempinn::detail::cpu
#endif
