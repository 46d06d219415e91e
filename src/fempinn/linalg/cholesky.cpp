// The factorisation is left-looking, by levels. It works on 3 x 3 tiles of inner products of rows, and packs nothing.
#include <fempinn/linalg/cholesky.hpp>

#include <algorithm>
#include <array>
#include <cmath>

#include <fempinn/linalg/lanes.hpp>

namespace fempinn::detail {
namespace {

/// The slots in a task: their rows stay in cache while others stream past.
constexpr Index strip_slots = 16;

using DenseTile = std::array<double, 9>;

/// The inner products of three rows at `a` with three rows at `b`, over their first `length` values.
FEMPINN_PORTABLE DenseTile row_products(const double* a, const double* b, Index stride, Index length) {
  FourDoubles sums[9] = {};
  Index k = 0;
  for (; k + 4 <= length; k += 4) {
    FEMPINN_UNROLL
    for (int t = 0; t < 9; ++t) {
      sums[t] += load_lanes<FourDoubles>(a + t / 3 * stride + k) * load_lanes<FourDoubles>(b + t % 3 * stride + k);
    }
  }
  DenseTile tile;
  FEMPINN_UNROLL
  for (int t = 0; t < 9; ++t) {
    const TwoDoubles halves = TwoDoubles{sums[t][0], sums[t][1]} + TwoDoubles{sums[t][2], sums[t][3]};
    tile[t] = halves[0] + halves[1];
  }
  for (; k < length; ++k) {
    FEMPINN_UNROLL
    for (int t = 0; t < 9; ++t) tile[t] += a[t / 3 * stride + k] * b[t % 3 * stride + k];
  }
  return tile;
}

/// Subtracts the products of one source row with `count` rows from the tiles of a target row.
FEMPINN_FMA_CLONES void subtract_products(const double* row, const double* others, Index stride, Index count,
                                          double* target, const Index* columns, Index target_stride) {
  for (Index k = 0; k < count; ++k) {
    const DenseTile tile = row_products(row, others + 3 * k * stride, stride, stride);
    double* values = target + 3 * columns[k];
    FEMPINN_UNROLL
    for (int t = 0; t < 9; ++t) values[t / 3 * target_stride + t % 3] -= tile[t];
  }
}

/// The tile at `column` of `row`, less the products of the row with `other` over the tiles from `first` to there.
FEMPINN_PORTABLE DenseTile reduced_tile(const double* row, const double* other, Index stride, Index first,
                                        Index column) {
  DenseTile tile = row_products(row + 3 * first, other + 3 * first, stride, 3 * (column - first));
  FEMPINN_UNROLL
  for (int t = 0; t < 9; ++t) tile[t] = row[t / 3 * stride + 3 * column + t % 3] - tile[t];
  return tile;
}

/// One step of row <- row inv(L)^T: sets the tile at `column`, given the row of L there. The row starts at `first`.
FEMPINN_FMA_CLONES void substitute(double* row, const double* factor_row, Index stride, Index first, Index column) {
  const DenseTile tile = reduced_tile(row, factor_row, stride, first, column);
  const double* inverse = factor_row + 3 * column;
  FEMPINN_UNROLL
  for (int t = 0; t < 9; ++t) {
    const int i = t / 3;
    const int j = t % 3;
    row[i * stride + 3 * column + j] =
        tile[3 * i] * inverse[j] + tile[3 * i + 1] * inverse[stride + j] + tile[3 * i + 2] * inverse[2 * stride + j];
  }
}

/// One step of row <- row U^T, in place if the columns ascend.
FEMPINN_FMA_CLONES void multiply_by_inverse(double* row, const double* inverse_row, Index stride, Index column,
                                            Index size) {
  const DenseTile tile = row_products(row + 3 * column, inverse_row + 3 * column, stride, 3 * (size - column));
  for (int t = 0; t < 9; ++t) row[t / 3 * stride + 3 * column + t % 3] = tile[t];
}

/// Cuts [0, count(supernode)) of each supernode into strips, and shares them out.
void for_strips(ThreadPool& pool, std::span<const std::int32_t> supernodes, FunctionRef<Index(Index)> count,
                FunctionRef<void(Index supernode, Index begin, Index end)> body) {
  std::vector<std::array<Index, 3>> strips;
  for (const Index supernode : supernodes) {
    const Index end = count(supernode);
    for (Index begin = 0; begin < end; begin += strip_slots) {
      strips.push_back({supernode, begin, std::min(end, begin + strip_slots)});
    }
  }
  pool.for_each(std::ssize(strips), [&](Index k, int) { body(strips[k][0], strips[k][1], strips[k][2]); });
}

/// For each supernode, the earlier ones whose boundaries reach into it.
Pattern update_sources(const Dissection& dissection) {
  Pattern targets;
  for (Index supernode = 0; supernode < dissection.boundaries.rows(); ++supernode) {
    std::int32_t previous = -1;
    for (const std::int32_t slot : dissection.boundaries[supernode]) {
      if (dissection.owners[slot] != previous) targets.columns.push_back(previous = dissection.owners[slot]);
    }
    targets.end_row();
  }
  return targets.transposed(targets.rows());
}

std::vector<Index> panel_offsets(const Dissection& dissection) {
  std::vector<Index> offsets{0};
  for (Index supernode = 0; supernode < dissection.boundaries.rows(); ++supernode) {
    const Index size = dissection.size(supernode);
    offsets.push_back(offsets.back() +
                      3 * (size + std::ssize(dissection.boundaries[supernode])) * round_up<Index>(3 * size, 4));
  }
  return offsets;
}

}  // namespace

void inverse_factor(int n, const double* matrix, const double* scales, double* inverse) {
  constexpr double rounding = 1e-14;
  double factor[6][6] = {};
  std::fill_n(inverse, n * n, 0);
  for (int j = 0; j < n; ++j) {
    for (int i = j; i < n; ++i) {
      factor[i][j] = matrix[i * n + j];
      for (int k = 0; k < j; ++k) factor[i][j] -= factor[i][k] * factor[j][k];
    }
    const bool lost = scales[j] > 0 && !(factor[j][j] > rounding * scales[j]);
    const double reciprocal = scales[j] > 0 ? 1 / std::sqrt(lost ? scales[j] : factor[j][j]) : 0;
    for (int i = j; i < n; ++i) factor[i][j] *= reciprocal;
    inverse[j * n + j] = reciprocal;
    for (int i = 0; i < j; ++i) {
      for (int k = i; k < j; ++k) inverse[i * n + j] -= inverse[i * n + k] * factor[j][k] * reciprocal;
    }
  }
}

void invert_block(int width, const double* block, double* inverse) {
  double scales[6] = {};
  double factor[36];
  for (int i = 0; i < width; ++i) scales[i] = block[i * width + i];
  inverse_factor(width, block, scales, factor);
  for (int i = 0; i < width; ++i) {
    for (int j = 0; j < width; ++j) {
      for (int k = std::max(i, j); k < width; ++k)
        inverse[i * width + j] += factor[i * width + k] * factor[j * width + k];
    }
  }
}

Cholesky::Cholesky(const Dissection& dissection, const Grid& grid, RowSource matrix, ThreadPool& pool)
    : dissection_(&dissection),
      offsets_(panel_offsets(dissection)),
      storage_(offsets_.back() + 4, 0),
      values_(storage_.data() + (4 - reinterpret_cast<std::uintptr_t>(storage_.data()) / sizeof(double) % 4)),
      diagonal_(3 * dissection.slot_count(), 0) {
  load(grid, matrix, pool);
  const Pattern sources = update_sources(dissection);
  const auto columns = [&](Index supernode) { return panel(supernode).size; };
  const auto rows = [&](Index supernode) { return panel(supernode).rows; };

  for (Index level = 0; level < dissection.levels.rows(); ++level) {
    const std::span<const std::int32_t> supernodes = dissection.levels[level];
    for_strips(pool, supernodes, columns,
               [&](Index supernode, Index begin, Index end) { update(supernode, begin, end, sources[supernode]); });
    pool.for_each(std::ssize(supernodes), [&](Index k, int) { factorise_diagonal(supernodes[k]); });
    // The same substitution makes U of the identity's rows, and L_bs of the boundary's.
    for_strips(pool, supernodes, rows, [&](Index supernode, Index begin, Index end) {
      const Panel p = panel(supernode);
      for (Index j = 0; j < p.size; ++j) {
        for (Index i = begin; i < end; ++i) {
          if (i >= p.size || i < j) substitute(p.at(i), p.at(j), p.stride, i < p.size ? i : 0, j);
        }
      }
    });
  }

  for_strips(pool, dissection.levels.columns, rows, [&](Index supernode, Index begin, Index end) {
    const Panel p = panel(supernode);
    for (Index j = 0; j < p.size; ++j) {
      for (Index i = std::max(begin, p.size); i < end; ++i) multiply_by_inverse(p.at(i), p.at(j), p.stride, j, p.size);
    }
  });
}

std::size_t Cholesky::bytes(const Dissection& dissection) {
  // The second term covers the diagonal and the lists of tasks.
  return panel_offsets(dissection).back() * sizeof(double) + 64 * dissection.slot_count() +
         dissection.boundaries.bytes();
}

std::optional<Cholesky::Tile> Cholesky::tile(Index row, Index column) const {
  const Index supernode = dissection_->owners[column];
  const Panel p = panel(supernode);
  const Index i = row_in(supernode, row);
  const bool stored = i < p.size ? row <= column : i < p.rows && dissection_->boundaries[supernode][i - p.size] == row;
  if (!stored) return std::nullopt;
  return Tile{p.at(i, column - dissection_->firsts[supernode]), p.stride};
}

Cholesky::Panel Cholesky::panel(Index supernode) const {
  const Index size = dissection_->size(supernode);
  return {values_ + offsets_[supernode], round_up<Index>(3 * size, 4), size,
          size + std::ssize(dissection_->boundaries[supernode])};
}

Index Cholesky::row_in(Index supernode, Index slot) const {
  if (slot < dissection_->firsts[supernode + 1]) return slot - dissection_->firsts[supernode];
  const std::span<const std::int32_t> boundary = dissection_->boundaries[supernode];
  return dissection_->size(supernode) + (std::lower_bound(boundary.begin(), boundary.end(), slot) - boundary.begin());
}

/// By symmetry a row of the matrix gives a column of a panel, so no two threads write the same tile.
void Cholesky::load(const Grid& grid, RowSource matrix, ThreadPool& pool) {
  const int width = grid.width;
  const int triples = divide_up(width, 3), size = std::min(width, 3);
  const auto load_row = [&](Index node, const double* block) {
    for (const Index other : grid.graph[node]) {
      for (int pair = 0; pair < triples * triples; ++pair) {
        const Index column = dissection_->slots[node * triples + pair / triples];
        const Index row = dissection_->slots[other * triples + pair % triples];
        if (row < column) continue;
        const Index supernode = dissection_->owners[column];
        const Panel p = panel(supernode);
        double* target = p.at(row_in(supernode, row), column - dissection_->firsts[supernode]);
        const double* source = block + 3 * (pair / triples * width + pair % triples);
        for (int i = 0; i < size; ++i) {
          for (int j = 0; j < size; ++j) target[i * p.stride + j] = source[j * width + i];
        }
        for (int i = 0; i < size && row == column; ++i) diagonal_[3 * row + i] = source[i * width + i];
      }
      block += width * width;
    }
  };
  pool.for_each(grid.chunks.rows(), [&](Index chunk, int) { matrix(chunk, load_row); });
}

/// Subtracts L L^T of each source from the columns [begin, end) of a supernode.
void Cholesky::update(Index supernode, Index begin, Index end, std::span<const std::int32_t> sources) const {
  const Panel target = panel(supernode);
  const Index first = dissection_->firsts[supernode];
  for (const Index source : sources) {
    const Panel p = panel(source);
    const std::span<const std::int32_t> boundary = dissection_->boundaries[source];
    const Index top = row_in(source, first + begin) - p.size;
    const Index count = row_in(source, first + end) - p.size - top;
    Index columns[strip_slots];
    for (Index k = 0; k < count; ++k) columns[k] = boundary[top + k] - first;
    for (Index i = top; i < std::ssize(boundary) && count > 0; ++i) {
      subtract_products(p.at(p.size + i), p.at(p.size + top), p.stride, std::min(count, i - top + 1),
                        target.at(row_in(supernode, boundary[i])), columns, target.stride);
    }
  }
}

void Cholesky::factorise_diagonal(Index supernode) const {
  const Panel p = panel(supernode);
  const double* scales = &diagonal_[3 * Index{dissection_->firsts[supernode]}];
  for (Index begin = 0; begin < p.size; begin += strip_slots) {
    const Index end = std::min(p.size, begin + strip_slots);
    for (Index j = 0; j < end; ++j) {
      if (j >= begin) {
        DenseTile inverse;
        inverse_factor(3, reduced_tile(p.at(j), p.at(j), p.stride, 0, j).data(), scales + 3 * j, inverse.data());
        for (int t = 0; t < 9; ++t) p.at(j, j)[t / 3 * p.stride + t % 3] = inverse[t];
      }
      for (Index i = std::max(begin, j + 1); i < end; ++i) substitute(p.at(i), p.at(j), p.stride, 0, j);
    }
  }
}

}  // namespace fempinn::detail
