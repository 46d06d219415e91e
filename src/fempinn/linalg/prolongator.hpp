// The numbers of one coarsening in smoothed aggregation, on the host.
#pragma once

#include <fempinn/linalg/aggregation.hpp>

namespace fempinn::detail {

/// [N, width, modes]: the motions that strain nothing, which are zero where `free` [N, width] is.
std::vector<double> rigid_body_modes(const Grid& grid, std::span<const std::uint8_t> free);

/// P = T - damping inv(D) A T. The columns of T are the rigid-body modes of each aggregate, made orthonormal, and D is
/// the block diagonal of A. A mode that an aggregate lacks, such as the spin of a line of nodes, is a column of zeros.
class Prolongator {
 public:
  /// Makes T of the grid's `modes`, [nodes, width, modes], and reads the matrix once. The grid and aggregation are
  /// borrowed.
  Prolongator(const Grid& grid, const Aggregation& aggregation, std::vector<double> modes, RowSource matrix,
              ThreadPool& pool);

  /// [nodes, width, width]
  std::span<const double> inverse_diagonal() const { return inverse_diagonal_; }
  /// [aggregates, modes, modes]: the rigid-body modes on the coarse grid.
  const std::vector<double>& coarse_modes() const { return coarse_modes_; }

  /// Completes P, which the two functions below need.
  void smooth(double damping, ThreadPool& pool);
  /// [entries, width, modes]. Rounding them to float32 only gives a slightly different coarse space.
  std::span<const float> blocks() const { return blocks_; }
  /// P^T A P on the coarse grid, [entries, modes, modes]. It reads the matrix once more.
  std::vector<double> coarse_matrix(const Grid& coarse, RowSource matrix, ThreadPool& pool) const;

  /// Bounds the host memory of one of these and of its coarse matrix.
  static std::size_t bytes(const Grid& grid, const Aggregation& aggregation, const Grid& coarse, int threads);

 private:
  void orthonormalise_modes(ThreadPool& pool);
  void correct_row(Index node, const double* row, std::vector<double>& sums);
  void keep_rigid_modes(Index node, std::vector<double>& correction) const;

  const Grid* grid_;
  const Aggregation* aggregation_;
  int modes_;
  std::vector<double> tentative_, coarse_modes_, inverse_diagonal_;
  std::vector<float> blocks_;
};

}  // namespace fempinn::detail
