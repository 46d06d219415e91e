#pragma once

#include <fempinn/linalg/dissection.hpp>

namespace fempinn::detail {

/// A supernodal Cholesky factor L on the host, in float64, in the form that makes a solve a chain of products. For a
/// supernode s with boundary b it holds U = inv(L_ss)^T and G = L_bs inv(L_ss). Where the matrix has a zero on its
/// diagonal, the row and column of U are zero.
class Cholesky {
 public:
  /// Three rows of three values.
  struct Tile {
    const double* values;
    Index stride;
    double operator()(int i, int j) const { return values[i * stride + j]; }
  };

  /// The result is the same on any number of threads.
  Cholesky(const Dissection& dissection, const Grid& grid, RowSource matrix, ThreadPool& pool);
  static std::size_t bytes(const Dissection& dissection);

  /// The tile at two slots, unless it is zero: of U if both are in one supernode, or of G if the row is in a later one.
  std::optional<Tile> tile(Index row, Index column) const;

 private:
  /// A supernode's columns, by rows: its own slots and then its boundary. Tiles below the diagonal hold L, and
  /// in the end G; those on and above it hold U.
  struct Panel {
    double* values;
    Index stride;  ///< A multiple of 4, filled up with zeros.
    Index size, rows;
    double* at(Index row, Index column = 0) const { return values + 3 * (row * stride + column); }
  };

  Panel panel(Index supernode) const;
  Index row_in(Index supernode, Index slot) const;
  void load(const Grid& grid, RowSource matrix, ThreadPool& pool);
  void update(Index supernode, Index begin, Index end, std::span<const std::int32_t> sources) const;
  void factorise_diagonal(Index supernode) const;

  const Dissection* dissection_;
  std::vector<Index> offsets_;
  std::vector<double> storage_;
  double* values_;                ///< The storage, from where it is aligned for vectors.
  std::vector<double> diagonal_;  ///< The matrix's diagonal, by slot.
};

/// Sets `inverse` [n, n] to inv(L)^T, where L L^T is `matrix` [n, n], whose lower triangle is read; n is at most 6.
/// Rows and columns whose `scale` is zero are left out. A pivot that is mere rounding beside its scale is replaced by
/// the scale, so the factor is then of a stiffer matrix.
void inverse_factor(int n, const double* matrix, const double* scales, double* inverse);

/// Adds the inverse of a diagonal block [width, width] to `inverse`, leaving out the rows that are zero.
void invert_block(int width, const double* block, double* inverse);

}  // namespace fempinn::detail
