// The element operations on tabulated cells, in the two passes of elements.hpp.
#pragma once

#include <fempinn/cuda/elements.hpp>
#include <fempinn/fem/tabulated/cell_element.hpp>

namespace fempinn::detail::cuda {

/// A slot's first value among a tile's corner values, which have `rows` for each slot.
template <class T>
FEMPINN_PORTABLE T* cell_values(const ElementTile<T>& tile, Index sample, Index slot, int rows) {
  const Index padded = (tile.end - tile.begin + element_block - 1) & -element_block;
  return tile.corner_values + table_column(sample * padded + slot - tile.begin, rows);
}

/// It leaves what an element adds to its nodes in the workspace.
template <class T>
struct CellThread : SingleCell<T> {
  const ElementTile<T>& tile;
  Index sample, slot;
  int cell_nodes;

  template <int width>
  FEMPINN_PORTABLE void add_to_node(T*, int corner, const SmallVector<T, width>& values) const {
    T* column = cell_values(tile, sample, slot, cell_nodes * width);
    FEMPINN_UNROLL
    for (int k = 0; k < width; ++k) column[(corner * width + k) * element_block] = values[k];
  }
};

template <CellPass pass, class T>
struct EvaluateCells {
  CellCall<T> call;
  ElementTile<T> tile;

  FEMPINN_PORTABLE void operator()(Index thread) const {
    Index sample;
    const Index slot = tile.begin + tile.locate(thread, sample);
    if (slot >= tile.end) return;
    const CellThread<T> lane{{call, slot}, tile, sample, slot, call.cell_nodes};
    evaluate_cells<pass, T>(call, tile.first_sample + sample, slot, lane);
  }
};

template <int width, class T>
struct SumCellsAtNodes {
  CellCall<T> call;
  ElementTile<T> tile;

  FEMPINN_PORTABLE void operator()(Index thread) const {
    using Values = Pack<T, width>;
    Index sample;
    const Index node = tile.locate(thread, sample);
    if (node >= call.nodes) return;
    T* target = call.result + ((tile.first_sample + sample) * call.nodes + node) * width;
    Values sum = tile.begin > 0 ? Values::load(target) : Values{};
    const std::int32_t* positions = call.incidence + call.nodes + 1;
    for (std::int32_t k = call.incidence[node], last = call.incidence[node + 1]; k < last; ++k) {
      const std::int32_t slot = positions[k] / call.cell_nodes, corner = positions[k] - slot * call.cell_nodes;
      if (slot < tile.begin || slot >= tile.end) continue;
      const T* column = cell_values(tile, sample, slot, call.cell_nodes * width);
      FEMPINN_UNROLL
      for (int i = 0; i < width; ++i) sum[i] += column[(corner * width + i) * element_block];
    }
    sum.store(target);
  }
};

}  // namespace fempinn::detail::cuda
