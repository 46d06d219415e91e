#pragma once

#include <optional>

#include <fempinn/linalg/aggregation.hpp>
#include <fempinn/linalg/direct_solve.hpp>
#include <fempinn/solve/reference/stiffness_rows.hpp>

namespace fempinn::detail {

/// Smoothed-aggregation multigrid with rigid-body modes and Chebyshev smoothing. It keeps no matrix on the mesh's
/// level, and solves the coarsest directly. Quadratic elements are first coarsened to linear ones.
class Multigrid {
 public:
  using Product = std::function<Tensor(const Tensor&)>;

  /// Does the symbolic work. It coarsens until the factor of a level is `affordable`, and at least once. `product`
  /// multiplies vectors [B, N, width] by the matrix, and its rows at the supports are ignored.
  Multigrid(const Body& body, const StiffnessRows& stiffness, Product product, DType dtype,
            FunctionRef<bool(const FactorCost&)> affordable, ThreadPool& pool);

  int levels() const { return static_cast<int>(levels_.size()) + 1; }
  /// Bounds the host memory that `factorise` takes, beside that of the stiffness's rows.
  std::size_t scratch_bytes() const { return scratch_bytes_; }

  /// The numeric work. It runs programs of its own, so the engine must be bound.
  void factorise(const StiffnessRows& stiffness, RowSource matrix, ThreadPool& pool) const;
  /// Frees what only `factorise` needs.
  void finish();

  /// One V-cycle M. It is symmetric, and the eigenvalues of M K lie in (0, 1].
  Tensor cycle(const Tensor& residual) const { return cycle(0, residual); }

 private:
  struct Level {
    Aggregation aggregation;
    std::optional<Grid> coarse;
    BlockMatrix matrix;  ///< Empty on the mesh's level.
    /// The inverse of the block diagonal, scaled so that no eigenvalue of its product with the matrix is above 1.
    BlockMatrix smoother;
    BlockMatrix prolongator, restriction;
    Variable start;  ///< The vector that the Lanczos steps start from.
    Program lanczos;
  };

  void add_level(const Grid& grid, const Elimination& elimination, DType dtype, ThreadPool& pool);
  static void write_transfers(const Level& level, std::span<const float> prolongator, ThreadPool& pool);
  double write_smoother(const Level& level, std::span<const double> inverse_diagonal, ThreadPool& pool) const;
  Tensor product(std::size_t level, const Tensor& x) const;
  Tensor cycle(std::size_t level, const Tensor& residual) const;

  Body body_;
  Product product_;
  bool is_quadratic_;  ///< Whether the first coarse level is that of the vertices.
  Variable tridiagonal_;
  std::vector<Level> levels_;
  std::optional<DirectSolve> coarsest_;
  std::size_t scratch_bytes_ = 0;
};

/// Fills a variable with 1 and -1 at random, the same every time.
void write_random_signs(const Variable& variable);

}  // namespace fempinn::detail
