// The element operations: a thread for each element leaves its corners' values in the workspace, and then a thread for
// each node adds those that meet there, in ascending order of elements.
#pragma once

#include <fempinn/cuda/pack.hpp>
#include <fempinn/fem/hex8/special_elements.hpp>

namespace fempinn::detail::cuda {

/// The samples and the elements of one launch. Their corner values are [samples, blocks, 8 width, element_block].
template <class T>
struct ElementTile {
  Index first_sample;
  Divisor samples;
  Index begin, end;  ///< `begin` starts a block.
  T* corner_values;

  /// The threads for so many elements or nodes.
  Index threads(Index items) const { return samples.value() * round_up<Index>(items, element_block); }

  /// Returns a thread's element or node, and its sample within the tile. Neighbouring warps take the same items for
  /// different samples, so the tables are read from memory only once.
  FEMPINN_PORTABLE Index locate(Index thread, Index& sample) const {
    Index block = thread >> 5;
    static_assert(element_block == 32);
    sample = samples.split(block);
    return block * element_block + (thread & (element_block - 1));
  }

  /// An element's first value. The others follow at intervals of element_block.
  template <int width>
  FEMPINN_PORTABLE T* values_of(Index sample, Index element) const {
    const Index padded = (end - begin + element_block - 1) & -element_block;
    return corner_values + table_column(sample * padded + element - begin, 8 * width);
  }
};

/// How one thread's values travel between memory and its element.
template <class T>
struct ElementLane {
  const ElementCall<T>& call;
  const ElementTile<T>& tile;
  Index sample, element;

  template <int width>
  FEMPINN_PORTABLE static SmallVector<T, width> read_row(const T* field, Index row) {
    const auto pack = Pack<T, width>::load(field + row * width);
    SmallVector<T, width> values;
    FEMPINN_UNROLL
    for (int k = 0; k < width; ++k) values[k] = pack[k];
    return values;
  }

  template <int width>
  FEMPINN_PORTABLE Octet<SmallVector<T, width>> read_corners(const T* field) const {
    const std::int32_t* nodes = call.connectivity + table_column(element, connectivity_rows);
    Octet<SmallVector<T, width>> values;
    FEMPINN_UNROLL
    for (int corner = 0; corner < 8; ++corner) values[corner] = read_row<width>(field, nodes[corner * element_block]);
    return values;
  }

  template <int width>
  FEMPINN_PORTABLE SmallVector<T, width> read_element(const T* field) const {
    return read_row<width>(field, element);
  }

  template <int width>
  FEMPINN_PORTABLE void write_element(T* field, const SmallVector<T, width>& values) const {
    Pack<T, width> pack;
    FEMPINN_UNROLL
    for (int k = 0; k < width; ++k) pack[k] = values[k];
    pack.store(field + element * width);
  }

  template <int width>
  FEMPINN_PORTABLE void assemble(T*, const Octet<SmallVector<T, width>>& values) const {
    T* column = tile.template values_of<width>(sample, element);
    FEMPINN_UNROLL
    for (int corner = 0; corner < 8; ++corner) {
      FEMPINN_UNROLL
      for (int k = 0; k < width; ++k) column[(corner * width + k) * element_block] = values[corner][k];
    }
  }
};

/// `special` is for a call that suits the factorised element. A warp has one block, so all of it takes the same branch.
template <ElementPass pass, class T, bool special = false>
struct EvaluateElements {
  ElementCall<T> call;
  ElementTile<T> tile;

  FEMPINN_PORTABLE void operator()(Index thread) const {
    Index sample;
    const Index element = tile.begin + tile.locate(thread, sample);
    if (element >= tile.end) return;
    const ElementLane<T> lane{call, tile, sample, element};
    if constexpr (!special) {
      evaluate_elements<pass, T>(call, tile.first_sample + sample, element, lane);
    } else if (const BlockSummary block = call.summary(element); block.affine != 0) {
      evaluate_special_elements<pass, AffineElement, T>(
          call, tile.first_sample + sample, block.original + (element & (element_block - 1)), lane, ElementKind::full);
    } else {
      evaluate_special_elements<pass, FactorisedElement, T>(call, tile.first_sample + sample, element, lane);
    }
  }
};

template <ElementPass pass, class T>
using EvaluateSpecialElements = EvaluateElements<pass, T, true>;

template <int width, class T>
struct SumAtNodes {
  ElementTile<T> tile;
  Index nodes;
  const std::int32_t *offsets, *corners;
  T* result;

  FEMPINN_PORTABLE void operator()(Index thread) const {
    using Values = Pack<T, width>;
    Index sample;
    const Index node = tile.locate(thread, sample);
    if (node >= nodes) return;
    T* target = result + ((tile.first_sample + sample) * nodes + node) * width;
    Values sum = tile.begin > 0 ? Values::load(target) : Values{};

    // Eight corners at a time, so that their loads are all under way together.
    const std::int32_t last = offsets[node + 1];
    for (std::int32_t first = offsets[node]; first < last; first += 8) {
      std::int32_t found[8];
      FEMPINN_UNROLL
      for (int j = 0; j < 8; ++j) found[j] = j < last - first ? corners[first + j] : -1;
      Values parts[8];
      FEMPINN_UNROLL
      for (int j = 0; j < 8; ++j) {
        const Index element = found[j] >> 3;
        const bool in_tile = tile.begin <= element && element < tile.end;
        const T* column = tile.template values_of<width>(sample, in_tile ? element : tile.begin);
        FEMPINN_UNROLL
        for (int k = 0; k < width; ++k)
          parts[j][k] = in_tile ? column[((found[j] & 7) * width + k) * element_block] : 0;
      }
      FEMPINN_UNROLL
      for (int j = 0; j < 8; ++j) sum = sum + parts[j];
    }
    sum.store(target);
  }
};

}  // namespace fempinn::detail::cuda
