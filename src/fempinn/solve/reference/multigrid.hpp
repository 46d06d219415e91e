#pragma once

#include <optional>

#include <fempinn/linalg/aggregation.hpp>
#include <fempinn/linalg/direct_solve.hpp>
#include <fempinn/solve/reference/stiffness_rows.hpp>

namespace fempinn::detail {

/// Smoothed-aggregation multigrid with rigid-body modes and Chebyshev smoothing. The mesh's level is matrix-free, and
/// the coarsest is solved directly. Quadratic elements are first coarsened to linear ones.
class Multigrid {
 public:
  /// The symbolic work. It coarsens until the factor of a level is `affordable`, and at least once.
  Multigrid(const Body& body, const Grid& grid, DType dtype, FunctionRef<bool(const FactorCost&)> affordable,
            ThreadPool& pool, bool laplacian);

  int levels() const { return static_cast<int>(levels_.size()) + 1; }
  /// Bounds the host memory that `factorise` takes, beside that of the stiffness's rows.
  std::size_t scratch_bytes() const { return scratch_bytes_; }

  /// The numeric work, for the moduli [E]. It runs programs of its own, so the engine must be bound.
  void factorise(const StiffnessRows& stiffness, std::span<const double> young, ThreadPool& pool) const;
  /// Frees what only `factorise` needs.
  void finish();

  /// K x, supports aside.
  Tensor product(const Tensor& x) const { return product(0, x); }
  /// One V-cycle M. It is symmetric, and the eigenvalues of M K lie in (0, 1].
  Tensor cycle(const Tensor& residual) const { return cycle(0, residual); }

 private:
  struct Level {
    Aggregation aggregation;
    std::optional<Grid> coarse;
    BlockMatrix matrix;  ///< Not on the mesh's level.
    /// The inverse of the block diagonal, scaled so that no eigenvalue of its product with the matrix is above 1.
    BlockMatrix smoother;
    BlockMatrix prolongator, restriction;
    Variable start;  ///< Of the Lanczos steps.
    Program lanczos;
  };

  void add_level(const Grid& grid, DType dtype, ThreadPool& pool);
  static void write_transfers(const Level& level, std::span<const float> prolongator, ThreadPool& pool);
  double write_smoother(const Level& level, std::span<const double> inverse_diagonal, ThreadPool& pool) const;
  Tensor product(std::size_t level, const Tensor& x) const;
  Tensor cycle(std::size_t level, const Tensor& residual) const;

  Body body_;
  bool laplacian_;
  bool is_quadratic_;  ///< Whether the first coarse level is that of the vertices.
  Variable young_, tridiagonal_;
  std::vector<Level> levels_;
  std::optional<DirectSolve> coarsest_;
  std::size_t scratch_bytes_ = 0;
};

/// Fills a variable with 1 and -1 at random, the same every time.
void write_random_signs(const Variable& variable);

}  // namespace fempinn::detail
