#include <fempinn/fem/sparse.hpp>

#include <algorithm>
#include <limits>
#include <numeric>

#include <fempinn/core/fail.hpp>
#include <fempinn/fem/sparse_row.hpp>

namespace fempinn::detail {
namespace {

/// The values that BlockMatrix::write holds at one time, unless one row has more.
constexpr Index staged_values = Index{1} << 18;

void require_32_bit_entries(Index entries) {
  if (entries > std::numeric_limits<std::int32_t>::max()) {
    fail(Failure::memory, "the mesh is too large: a sparse matrix would have {} entries, and 2^31 is the most",
         entries);
  }
}

void require_operand(const char* operation, const Tensor& x, const Shape& expected, DType dtype) {
  if (x.shape() != expected || x.dtype() != dtype) {
    refuse("{}: expected {} {}, got {} {}", operation, name_of(dtype), expected.text(), name_of(x.dtype()),
           x.shape().text());
  }
}

/// `inputs` are those of sparse_product_operation.
Tensor record_sparse_product(std::initializer_list<Tensor> inputs) {
  const Tensor& x = inputs.begin()[0];
  const Index rows = inputs.begin()[1].shape()[0] - 1;
  return x.tape().record(sparse_product_operation, inputs, {x.shape().with(1, rows), x.dtype()});
}

Tensor sparse_product_derivative(const Adjoint& adjoint, int input) {
  if (input != 0) refuse("sparse_product: the weights of a sparse map are fixed, and have no gradient");
  const auto& in = adjoint.inputs;
  return record_sparse_product({adjoint.gradient, in[4], in[5], in[6], in[1], in[2], in[3]});
}

double sparse_product_cost(std::span<const TensorType> inputs, const TensorType& output) {
  return 2.0 * static_cast<double>(inputs[3].shape.size() * output.shape[0] * output.shape[2]);
}

double block_product_cost(std::span<const TensorType> inputs, const TensorType& output) {
  return 2.0 * static_cast<double>(inputs[3].shape.size() * output.shape[0]);
}

}  // namespace

const Operation sparse_product_operation{"sparse_product", sparse_product_derivative, sparse_product_cost};
const Operation block_product_operation{"block_product", nullptr, block_product_cost};

void Pattern::end_row() {
  require_32_bit_entries(entries());
  starts.push_back(static_cast<std::int32_t>(entries()));
}

Pattern Pattern::transposed(Index column_count, std::vector<std::int32_t>* origins) const {
  Pattern result;
  result.starts.assign(column_count + 1, 0);
  for (const std::int32_t column : columns) ++result.starts[column + 1];
  std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
  result.columns.resize(columns.size());
  if (origins) origins->resize(columns.size());
  std::vector<std::int32_t> next = result.starts;
  for (std::int32_t row = 0; row < rows(); ++row) {
    for (std::int32_t entry = starts[row]; entry < starts[row + 1]; ++entry) {
      const std::int32_t place = next[columns[entry]]++;
      result.columns[place] = row;
      if (origins) (*origins)[place] = entry;
    }
  }
  return result;
}

SparseMap::SparseMap(Engine& engine, const std::string& name, Role role, Size size, DType dtype,
                     std::function<SparseMatrix()> build, std::size_t build_bytes) {
  require_32_bit_entries(size.entries);
  const auto tables = [&](const std::string& prefix, Index rows) {
    const Index entries = std::max<Index>(size.entries, 1);
    return Tables{engine.variable(prefix + " starts", role, {rows + 1}, DType::int32),
                  engine.variable(prefix + " columns", role, {entries}, DType::int32),
                  engine.variable(prefix + " weights", role, {entries}, dtype)};
  };
  forward_ = tables(name, size.rows);
  backward_ = tables(name + " transposed", size.columns);

  const auto fill = [forward = forward_, backward = backward_, size, build = std::move(build)] {
    const auto write = [](const Tables& tables, const SparseMatrix& matrix) {
      tables.starts.write(matrix.pattern.starts);
      tables.columns.write(matrix.pattern.columns);
      tables.weights.write(matrix.weights);
    };
    const SparseMatrix matrix = build();
    write(forward, matrix);
    std::vector<std::int32_t> origins;
    SparseMatrix transpose{matrix.pattern.transposed(size.columns, &origins), {}};
    transpose.weights.reserve(origins.size());
    for (const std::int32_t origin : origins) transpose.weights.push_back(matrix.weights[origin]);
    write(backward, transpose);
  };
  const auto matrix_bytes = static_cast<std::size_t>(12 * size.entries + 4 * size.rows);
  const auto transpose_bytes = static_cast<std::size_t>(16 * size.entries + 8 * size.columns);
  engine.defer(fill, matrix_bytes + std::max(build_bytes, transpose_bytes));
}

Tensor SparseMap::operator()(const Tensor& x) const {
  const Shape shape = x.shape();
  require_operand("sparse_product", x, {shape[0], backward_.starts.shape()[0] - 1, shape[2]}, forward_.weights.dtype());
  Tape& tape = x.tape();
  return record_sparse_product({x, tape.read(forward_.starts), tape.read(forward_.columns), tape.read(forward_.weights),
                                tape.read(backward_.starts), tape.read(backward_.columns),
                                tape.read(backward_.weights)});
}

SparseMap SparseMap::transposed() const {
  SparseMap result = *this;
  std::swap(result.forward_, result.backward_);
  return result;
}

BlockMatrix::BlockMatrix(Engine& engine, const std::string& name, SparseMap::Size size, Block block, DType dtype)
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
  std::vector<double> staged;
  staged.reserve(write_bytes() / sizeof(double));
  for (Index first = 0, last = 0; first < pattern.rows(); first = last) {
    const auto offset = [&](Index row) { return (pattern.starts[row] - pattern.starts[first]) * block; };
    for (++last; last < pattern.rows() && offset(last + 1) <= staged_values;) ++last;
    staged.assign(offset(last), 0);
    pool.for_ranges(last - first, divide_up<Index>(last - first, 32), [&](Index begin, Index end) {
      for (Index row = first + begin; row < first + end; ++row) writer(row, staged.data() + offset(row));
    });
    blocks_.write(staged, pattern.starts[first] * block);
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
  return tape.record(block_product_operation, std::span(inputs, addend ? 5 : 4), output);
}

}  // namespace fempinn::detail
