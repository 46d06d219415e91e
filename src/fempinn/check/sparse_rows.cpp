#include <fempinn/check/table.hpp>

#include <fmt/core.h>

#include <fempinn/core/random.hpp>
#include <fempinn/linalg/block_matrix.hpp>
#include <fempinn/linalg/sparse.hpp>

namespace fempinn::detail {
namespace {

constexpr Index sparse_row_count = 13;
constexpr Index sparse_column_count = 7;

/// Rows of uneven length, some of them empty.
Pattern uneven_pattern() {
  Random random(11);
  Pattern pattern;
  for (Index row = 0; row < sparse_row_count; ++row) {
    for (std::int32_t column = 0; column < sparse_column_count; ++column) {
      if (row % 6 > 1 && random.below(2) == 0) pattern.columns.push_back(column);
    }
    pattern.end_row();
  }
  return pattern;
}

std::vector<double> sparse_values(Index count) {
  Random random(12);
  std::vector<double> values(count);
  for (double& value : values) value = random.uniform(-1, 1);
  return values;
}

Row sparse_map_row(Index batch, Index channels) {
  const auto build = [](Engine& engine, DType dtype) -> Expression {
    const Pattern pattern = uneven_pattern();
    const SparseMap map(engine, "map", Role::mesh, {sparse_row_count, sparse_column_count, pattern.entries()}, dtype,
                        [pattern] {
                          return SparseMatrix{pattern, sparse_values(pattern.entries())};
                        });
    return [map](std::span<const Tensor> x) { return map(x[0]); };
  };
  return {fmt::format("sparse_product, batch {}, {} channels", batch, channels),
          {{{batch, sparse_column_count, channels}}},
          build};
}

/// x + A^T A x
class NormalMatrix final : public SymmetricMap {
 public:
  NormalMatrix(Engine& engine, BlockMatrix::Block block, DType dtype) {
    const Pattern pattern = uneven_pattern();
    matrix_ = {engine, "matrix", {sparse_row_count, sparse_column_count, pattern.entries()}, block, dtype};
    transpose_ = {engine,
                  "transpose",
                  {sparse_column_count, sparse_row_count, pattern.entries()},
                  {block.width, block.height},
                  dtype};
    engine.defer([this, pattern, block] {
      ThreadPool pool(1);
      const std::vector<double> values = sparse_values(pattern.entries() * block.height * block.width);
      matrix_.write(pattern, pool, std::span(values));
      transpose_.write_transposed(pattern, pool, std::span(values));
    });
  }

 private:
  Tensor apply(const Tensor& x) const override { return transpose_(matrix_(x), x); }

  BlockMatrix matrix_, transpose_;
};

Row block_matrix_row(Index batch, BlockMatrix::Block block) {
  const auto build = [block](Engine& engine, DType dtype) -> Expression {
    return [map = std::make_shared<NormalMatrix>(engine, block, dtype)](std::span<const Tensor> x) {
      return (*map)(x[0]);
    };
  };
  return {fmt::format("block_product, batch {}, {}x{} blocks", batch, block.height, block.width),
          {{{batch, sparse_column_count, block.width}}},
          build};
}

}  // namespace

std::vector<Row> sparse_rows() {
  return {sparse_map_row(1, 1),        sparse_map_row(5, 3),        sparse_map_row(2, 6),       sparse_map_row(4, 19),
          block_matrix_row(5, {3, 3}), block_matrix_row(5, {6, 3}), block_matrix_row(1, {6, 6})};
}

}  // namespace fempinn::detail
