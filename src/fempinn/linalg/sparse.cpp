#include <fempinn/linalg/sparse.hpp>

#include <algorithm>

#include <fempinn/core/fail.hpp>
#include <fempinn/linalg/sparse_row.hpp>

namespace fempinn::detail {
namespace {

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

}  // namespace

const Operation sparse_product_operation{"sparse_product", sparse_product_derivative, sparse_product_cost};

SparseMap::SparseMap(Engine& engine, const std::string& name, Role role, SparseSize size, DType dtype,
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

void require_operand(const char* operation, const Tensor& x, const Shape& expected, DType dtype) {
  if (x.shape() != expected || x.dtype() != dtype) {
    refuse("{}: expected {} {}, got {} {}", operation, name_of(dtype), expected.text(), name_of(x.dtype()),
           x.shape().text());
  }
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

}  // namespace fempinn::detail
