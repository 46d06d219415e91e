#pragma once

#include <span>
#include <string>

#include <fempinn/autodiff/engine.hpp>
#include <fempinn/core/pattern.hpp>

namespace fempinn::detail {

/// A matrix of dense blocks, from [B, columns, width] to [B, rows, height]. It has no derivative: it serves inside a
/// SymmetricMap.
class BlockMatrix {
 public:
  /// The height and the width are each 3 or 6, or both are 1.
  struct Block {
    int height, width;
  };
  /// Gives one row's blocks, [entries, width, height]: each by columns. They are zeros on entry.
  using RowWriter = FunctionRef<void(Index row, double* blocks)>;

  BlockMatrix() = default;
  BlockMatrix(Engine& engine, const std::string& name, SparseSize size, Block block, DType dtype);

  /// Sets the matrix once the engine is bound, a few rows at a time.
  void write(const Pattern& pattern, ThreadPool& pool, RowWriter writer) const;
  /// Sets the matrix from blocks [entries, height, width] of float or double.
  template <class Real>
  void write(const Pattern& pattern, ThreadPool& pool, std::span<const Real> blocks) const;
  /// The same, given the pattern and the blocks [entries, width, height] of this matrix's transpose.
  template <class Real>
  void write_transposed(const Pattern& pattern, ThreadPool& pool, std::span<const Real> blocks) const;
  /// The host memory that `write` takes.
  std::size_t write_bytes() const;

  /// addend + A x; an empty addend counts as zero.
  Tensor operator()(const Tensor& x, const Tensor& addend = {}) const;

 private:
  Index column_count_ = 0;
  Variable starts_, columns_, blocks_;
};

}  // namespace fempinn::detail
