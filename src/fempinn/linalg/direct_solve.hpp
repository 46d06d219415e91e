#pragma once

#include <fempinn/linalg/block_matrix.hpp>
#include <fempinn/linalg/dissection.hpp>

namespace fempinn::detail {

/// A Cholesky solve as a chain of sparse products, two for each level of a nested dissection. However its values are
/// rounded it stays symmetric and positive, since its second half is the transpose of its first.
class DirectSolve {
 public:
  DirectSolve(Engine& engine, Dissection dissection, DType dtype);

  /// Roughly the memory of a factor: in the arena, and on the host while it is computed.
  static double bytes(const FactorCost& cost, DType dtype);
  /// Bounds the host memory that `factorise` takes, beside that of the matrix's rows.
  std::size_t scratch_bytes() const { return scratch_bytes_; }

  /// `grid` is the one that was dissected. A pivot that is lost to rounding is replaced by a safe one, which leaves a
  /// stiffer matrix and some work for conjugate gradients.
  void factorise(const Grid& grid, RowSource matrix, ThreadPool& pool) const;
  /// Frees what only `factorise` needs.
  void finish() { dissection_ = {}; }

  /// Solves for forces [B, nodes, width].
  Tensor operator()(const Tensor& forces) const;

 private:
  /// The factors in the order of their use: x -= G x up the levels, U^T, U, and x -= G^T x down the levels.
  struct Step {
    enum class Kind { forward, lower, upper, backward } kind;
    Index level;
    BlockMatrix matrix;
    bool subtracts() const { return kind == Kind::forward || kind == Kind::backward; }
    bool is_transposed() const { return kind == Kind::lower || kind == Kind::backward; }
  };

  Pattern pattern_of(const Step& step) const;

  Dissection dissection_;
  Variable triples_, slots_;
  std::vector<Step> steps_;
  std::size_t scratch_bytes_ = 0;
};

}  // namespace fempinn::detail
