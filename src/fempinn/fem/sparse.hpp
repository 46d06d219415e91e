// Fixed sparse matrices, held in an engine and applied to a batch.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <fempinn/autodiff/engine.hpp>
#include <fempinn/core/thread_pool.hpp>

namespace fempinn::detail {

/// Where a sparse matrix has entries, or the neighbours in a graph, as compressed rows.
struct Pattern {
  std::vector<std::int32_t> starts{0};  ///< [rows + 1]
  std::vector<std::int32_t> columns;    ///< [entries]

  Index rows() const { return static_cast<Index>(starts.size()) - 1; }
  Index entries() const { return static_cast<Index>(columns.size()); }
  std::span<const std::int32_t> operator[](Index row) const {
    return {columns.data() + starts[row], columns.data() + starts[row + 1]};
  }
  /// Closes the row that the latest columns belong to.
  void end_row();
  /// Its rows are ascending. If asked, `origins` gets the place of each of its entries in this pattern.
  Pattern transposed(Index column_count, std::vector<std::int32_t>* origins = nullptr) const;
  std::size_t bytes() const { return (starts.size() + columns.size()) * sizeof(std::int32_t); }
};

struct SparseMatrix {
  Pattern pattern;
  std::vector<double> weights;  ///< [entries]
};

/// A linear map from [B, columns, C] to [B, rows, C], the same for every sample and channel. It keeps its transpose
/// too, which gives its derivative.
class SparseMap {
 public:
  struct Size {
    Index rows, columns, entries;
  };

  SparseMap() = default;
  /// Engine::bind calls `build`, so a plan does not pay for the matrix. It may have fewer entries than `size` allows.
  /// `build_bytes` is the host memory that it takes beside its result.
  SparseMap(Engine& engine, const std::string& name, Role role, Size size, DType dtype,
            std::function<SparseMatrix()> build, std::size_t build_bytes = 0);

  Tensor operator()(const Tensor& x) const;
  SparseMap transposed() const;

 private:
  struct Tables {
    Variable starts, columns, weights;
  };
  Tables forward_, backward_;
};

/// A matrix of dense blocks, from [B, columns, width] to [B, rows, height]. It has no derivative: it serves inside a
/// SymmetricMap.
class BlockMatrix {
 public:
  /// Each is 3 or 6.
  struct Block {
    int height, width;
  };
  /// Gives one row's blocks, [entries, width, height]: each by columns. They are zeros on entry.
  using RowWriter = FunctionRef<void(Index row, double* blocks)>;

  BlockMatrix() = default;
  BlockMatrix(Engine& engine, const std::string& name, SparseMap::Size size, Block block, DType dtype);

  /// Sets the matrix once the engine is bound, a few rows at a time.
  void write(const Pattern& pattern, ThreadPool& pool, RowWriter writer) const;
  /// From blocks [entries, height, width] of float or double.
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
