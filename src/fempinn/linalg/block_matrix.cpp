#include <fempinn/linalg/block_matrix.hpp>

#include <algorithm>

#include <fempinn/autodiff/elementwise.hpp>
#include <fempinn/linalg/sparse.hpp>
#include <fempinn/linalg/sparse_row.hpp>

namespace fempinn::detail {
namespace {

/// The values that BlockMatrix::write holds at one time, unless one row has more.
constexpr Index staged_values = Index{1} << 18;

double block_product_cost(std::span<const TensorType> inputs, const TensorType& output) {
  return 2.0 * static_cast<double>(inputs[3].shape.size() * output.shape[0]);
}

}  // namespace

const Operation block_product_operation{"block_product", nullptr, block_product_cost};

BlockMatrix::BlockMatrix(Engine& engine, const std::string& name, SparseSize size, Block block, DType dtype)
    : column_count_(size.columns) {
  require_32_bit_entries(size.entries);
  starts_ = engine.variable(name + " starts", Role::solver, {size.rows + 1}, DType::int32);
  columns_ = engine.variable(name + " columns", Role::solver, {std::max<Index>(size.entries, 1)}, DType::int32);
  blocks_ = engine.variable(name, Role::solver, {size.entries + 1, block.width, block.height}, dtype);
}

void BlockMatrix::write(const Pattern& pattern, ThreadPool& pool, RowWriter writer) const {
  starts_.write(pattern.starts);
  columns_.write(pattern.columns);
  const Index block = blocks_.shape().inner(0);
  std::vector<double> staged(write_bytes() / sizeof(double));
  for (Index first = 0, last = 0; first < pattern.rows(); first = last) {
    const auto offset = [&](Index row) { return (pattern.starts[row] - pattern.starts[first]) * block; };
    for (++last; last < pattern.rows() && offset(last + 1) <= staged_values;) ++last;
    if (offset(last) > std::ssize(staged)) staged.resize(offset(last));
    pool.for_ranges(last - first, divide_up<Index>(last - first, 32), [&](Index begin, Index end) {
      std::fill(staged.begin() + offset(first + begin), staged.begin() + offset(first + end), 0);
      for (Index row = first + begin; row < first + end; ++row) writer(row, staged.data() + offset(row));
    });
    blocks_.write(std::span<const double>(staged).first(offset(last)), pattern.starts[first] * block);
  }
}

template <class Real>
void BlockMatrix::write(const Pattern& pattern, ThreadPool& pool, std::span<const Real> blocks) const {
  const Index width = blocks_.shape()[1];
  const Index height = blocks_.shape()[2];
  write(pattern, pool, [&](Index row, double* staged) {
    for (Index entry = pattern.starts[row]; entry < pattern.starts[row + 1]; ++entry) {
      for (Index j = 0; j < width; ++j) {
        for (Index i = 0; i < height; ++i) *staged++ = blocks[(entry * height + i) * width + j];
      }
    }
  });
}

template <class Real>
void BlockMatrix::write_transposed(const Pattern& pattern, ThreadPool& pool, std::span<const Real> blocks) const {
  const Index block = blocks_.shape().inner(0);
  std::vector<std::int32_t> origins;
  const Pattern own = pattern.transposed(starts_.shape()[0] - 1, &origins);
  write(own, pool, [&](Index row, double* staged) {
    for (Index entry = own.starts[row]; entry < own.starts[row + 1]; ++entry) {
      staged = std::copy_n(&blocks[origins[entry] * block], block, staged);
    }
  });
}

template void BlockMatrix::write(const Pattern&, ThreadPool&, std::span<const float>) const;
template void BlockMatrix::write(const Pattern&, ThreadPool&, std::span<const double>) const;
template void BlockMatrix::write_transposed(const Pattern&, ThreadPool&, std::span<const float>) const;
template void BlockMatrix::write_transposed(const Pattern&, ThreadPool&, std::span<const double>) const;

std::size_t BlockMatrix::write_bytes() const {
  return static_cast<std::size_t>(std::min(staged_values, blocks_.shape().size())) * sizeof(double);
}

Tensor BlockMatrix::operator()(const Tensor& x, const Tensor& addend) const {
  const Index batch = x.shape()[0];
  const TensorType output{{batch, starts_.shape()[0] - 1, blocks_.shape()[2]}, blocks_.dtype()};
  require_operand("block_product", x, {batch, column_count_, blocks_.shape()[1]}, output.dtype);
  if (addend) require_operand("block_product", addend, output.shape, output.dtype);
  Tape& tape = x.tape();
  const Tensor inputs[] = {x, tape.read(starts_), tape.read(columns_), tape.read(blocks_), addend};
  if (blocks_.shape().inner(0) == 1) {
    const Tensor product = tape.record(sparse_product_operation, std::span(inputs, 4), output);
    return addend ? addend + product : product;
  }
  return tape.record(block_product_operation, std::span(inputs, addend ? 5 : 4), output);
}

}  // namespace fempinn::detail
