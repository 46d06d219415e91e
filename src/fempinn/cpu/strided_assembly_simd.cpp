// A tile's sources are packed as records, each with every component of a few samples. The SIMD lanes then run along a
// record, so they are full whatever the mesh and the strides.
#include <algorithm>
#include <memory>

#include <fempinn/cpu/strided_assembly.hpp>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fempinn/cpu/strided_assembly_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fempinn::detail::cpu::HWY_NAMESPACE {
namespace {

/// Three sums of a record this long fit in the registers of AVX2.
constexpr int record_bytes = 96;
constexpr int widest_record_pack = std::clamp(HWY_MAX_BYTES, 32, 64);

/// Where a record has a value. A stress goes xx, xy, yy, yz, zz, xz: each axis then needs only two of its three thirds.
template <int components, int count>
constexpr int record_place(int component, int sample) {
  return (components == 6 ? component % 3 * 2 + component / 3 : component) * count + sample;
}

/// From four rows of four values to four others.
template <class T>
HWY_INLINE void transpose_four(const T* from, Index from_stride, T* to, Index to_stride) {
  using Row __attribute__((vector_size(4 * sizeof(T)), aligned(sizeof(T)), may_alias)) = T;
  const Row a = *reinterpret_cast<const Row*>(from), b = *reinterpret_cast<const Row*>(from + from_stride);
  const Row c = *reinterpret_cast<const Row*>(from + 2 * from_stride);
  const Row d = *reinterpret_cast<const Row*>(from + 3 * from_stride);
  const Row ab_low = __builtin_shufflevector(a, b, 0, 4, 1, 5), ab_high = __builtin_shufflevector(a, b, 2, 6, 3, 7);
  const Row cd_low = __builtin_shufflevector(c, d, 0, 4, 1, 5), cd_high = __builtin_shufflevector(c, d, 2, 6, 3, 7);
  *reinterpret_cast<Row*>(to) = __builtin_shufflevector(ab_low, cd_low, 0, 1, 4, 5);
  *reinterpret_cast<Row*>(to + to_stride) = __builtin_shufflevector(ab_low, cd_low, 2, 3, 6, 7);
  *reinterpret_cast<Row*>(to + 2 * to_stride) = __builtin_shufflevector(ab_high, cd_high, 0, 1, 4, 5);
  *reinterpret_cast<Row*>(to + 3 * to_stride) = __builtin_shufflevector(ab_high, cd_high, 2, 3, 6, 7);
}

/// Takes `count` samples from `first` on through one tile.
template <class T, int components, int count>
void assemble_tile(const StridedAssembly<T>& call, const NodeTiles::Tile& tile, Index first, T* records) {
  // A stress gains nothing from wider packs, since none of their sums would go unused.
  constexpr int pack_bytes = components == 3 && count > 1 ? widest_record_pack : 32;
  using Pack __attribute__((vector_size(pack_bytes), may_alias)) = T;
  constexpr int lanes = pack_bytes / sizeof(T), packs = divide_up(components * count, lanes);
  const StridedField<const T> input = call.input;
  const StridedField<T> output = call.output;

  const std::int32_t* sources = tile.sources.data();
  for (Index k = 0, end = std::ssize(tile.sources); k < end;) {
    const T* values = input.values + first * input.sample_stride + sources[k] * input.node_stride;
    T* record = records + k * packs * lanes;
    const bool starts_run = count == 4 && input.node_stride == 1 && k + 3 < end && sources[k + 3] == sources[k] + 3;
    FEMPINN_UNROLL
    for (int component = 0; component < components; ++component) {
      T* place = record + record_place<components, count>(component, 0);
      if (starts_run) {
        transpose_four(values, input.sample_stride, place, packs * lanes);
      } else {
        FEMPINN_UNROLL
        for (int sample = 0; sample < count; ++sample) place[sample] = values[sample * input.sample_stride];
      }
      values += input.component_stride;
    }
    k += starts_run ? 4 : 1;
  }

  const NodeTiles& tiles = call.tiles;
  for (Index row = tile.first_row; row < tile.end_row; ++row) {
    Pack sums[3][packs] = {};
    for (Index entry = tiles.offsets[row]; entry < tiles.offsets[row + 1]; ++entry) {
      const Pack* source = reinterpret_cast<const Pack*>(records) + Index{tiles.columns[entry]} * packs;
      FEMPINN_UNROLL
      for (int k = 0; k < 3 * packs; ++k)
        sums[k / packs][k % packs] += call.couplings[entry][k / packs] * source[k % packs];
    }
    FEMPINN_UNROLL
    for (int sample = 0; sample < count; ++sample) {
      const auto sum = [&](int component, int axis) {
        const int k = record_place<components, count>(component, sample);
        return sums[axis][k / lanes][k % lanes];
      };
      T* result = output.values + (first + sample) * output.sample_stride + tiles.nodes[row] * output.node_stride;
      FEMPINN_UNROLL
      for (int i = 0; i < 3; ++i) {  // Component 3 + i is the shear between the axes i and j.
        const int j = (i + 1) % 3, k = (i + 2) % 3;
        if constexpr (components == 6) {
          result[i * output.component_stride] = sum(i, i) + sum(3 + i, j) + sum(3 + k, k);
        } else {
          result[i * output.component_stride] = sum(i, i);
          result[(3 + i) * output.component_stride] = sum(i, j) + sum(j, i);
        }
      }
    }
  }
}

template <class T, int components>
void assemble_tiles(const StridedAssembly<T>& call, int part, int parts) {
  constexpr int group = std::min<int>(4, record_bytes / sizeof(T) / components);
  struct alignas(widest_record_pack) Record {
    T values[record_bytes / sizeof(T)];
  };
  const auto scratch = std::make_unique<Record[]>(call.tiles.most_sources);
  T* records = reinterpret_cast<T*>(scratch.get());

  const Index groups = divide_up<Index>(call.samples, group), tasks = groups * std::ssize(call.tiles.tiles);
  for (Index task = tasks * part / parts; task < tasks * (part + 1) / parts; ++task) {
    const NodeTiles::Tile& tile = call.tiles.tiles[task / groups];
    Index sample = task % groups * group;
    if (sample + group <= call.samples) {
      assemble_tile<T, components, group>(call, tile, sample, records);
    } else {
      for (; sample < call.samples; ++sample) assemble_tile<T, components, 1>(call, tile, sample, records);
    }
  }
}

void assemble_float32(const StridedAssembly<float>& call, int part, int parts) {
  (call.transposed ? assemble_tiles<float, 3> : assemble_tiles<float, 6>)(call, part, parts);
}

void assemble_float64(const StridedAssembly<double>& call, int part, int parts) {
  (call.transposed ? assemble_tiles<double, 3> : assemble_tiles<double, 6>)(call, part, parts);
}

}  // namespace
}  // namespace fempinn::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fempinn::detail::cpu {

HWY_EXPORT(assemble_float32);
HWY_EXPORT(assemble_float64);

void assemble_part(const StridedAssembly<float>& call, int part, int parts) {
  HWY_DYNAMIC_DISPATCH(assemble_float32)(call, part, parts);
}

void assemble_part(const StridedAssembly<double>& call, int part, int parts) {
  HWY_DYNAMIC_DISPATCH(assemble_float64)(call, part, parts);
}

}  // namespace fempinn::detail::cpu
#endif
