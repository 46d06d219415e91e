// Rows for the general tensor operations and the LSTM. Sizes are odd, so that no vector or tile divides them, and some
// are large enough to be split among threads.
#include <fempinn/check/table.hpp>
#include <fempinn/core/random.hpp>
#include <fempinn/nn/lstm_operation.hpp>

namespace fempinn::detail {
namespace {

using Arguments = std::span<const Tensor>;

/// It takes a function pointer, since every lambda's type would instantiate std::function again.
Row tensor_row(const char* name, std::vector<RowInput> inputs, Tensor (*expression)(Arguments)) {
  return {name, std::move(inputs), plain(expression)};
}

Row unary_row(const char* name, Tensor (*function)(const Tensor&), double low, double high) {
  return {name, {{{7, 45}, low, high}}, plain([function](Arguments x) { return function(x[0]); })};
}

Row binary_row(const char* name, Tensor (*function)(const Operand&, const Operand&), double low = -1) {
  return {
      name, {{{3, 1, 37}, low, 2}, {{5, 1}, low, 2}}, plain([function](Arguments x) { return function(x[0], x[1]); })};
}

Row reduction_row(const char* name, Tensor (*function)(const Tensor&, const Axes&, Keep), const Shape& shape,
                  const Axes& axes, Keep keep = Keep::none) {
  return {name, {{shape, -0.5, 1}}, plain([=](Arguments x) { return function(x[0], axes, keep); })};
}

Row matmul_row(const char* name, const Shape& left, const Shape& right, Transposed transposed = Transposed::neither) {
  return {name, {{left}, {right}}, plain([transposed](Arguments x) { return matmul(x[0], x[1], transposed); })};
}

/// A row with `count` indices into an axis of `extent`. They repeat, and some lie outside it on either side.
Row indexed_row(const char* name, const Shape& shape, Index count, Index extent,
                Tensor (*expression)(const Tensor& x, const Tensor& indices)) {
  const auto build = [=](Engine& engine, DType) -> Expression {
    Random random(2);
    std::vector<std::int32_t> values(count);
    for (std::int32_t& index : values) index = static_cast<std::int32_t>(random.below(extent));
    values[1] = -1;
    values[3] = static_cast<std::int32_t>(extent);
    values[4] = values[0];
    const Variable indices = engine.variable("indices", Role::data, {count}, DType::int32);
    indices.write(values);
    return [=](Arguments x) { return expression(x[0], x[0].tape().read(indices)); };
  };
  return {name, {{shape}}, build};
}

std::vector<Row> elementwise_rows() {
  return {
      unary_row("negate", operator-, -1, 1),
      unary_row("abs", abs, -1, 1),
      unary_row("square", square, -2, 2),
      unary_row("sqrt", sqrt, 0.1, 9),
      unary_row("exp", exp, -4, 4),
      unary_row("log", log, 0.2, 9),
      unary_row("sin", sin, -9, 9),
      unary_row("cos", cos, -9, 9),
      unary_row("tanh", tanh, -4, 4),
      unary_row("sigmoid", sigmoid, -9, 9),
      unary_row("silu", silu, -9, 9),
      unary_row("relu", relu, -1, 1),
      binary_row("add", operator+),
      binary_row("subtract", operator-),
      binary_row("multiply", operator*),
      binary_row("divide", operator/, 0.5),
      binary_row("pow", pow, 0.5),
      binary_row("maximum", maximum),
      binary_row("minimum", minimum),
      binary_row("less", less),
      tensor_row("equal", {{{5, 19}}}, [](Arguments x) { return x[0] * equal(relu(x[0]), 0); }),
      tensor_row("pow of negative bases", {{{67}, -2, -0.5}}, [](Arguments x) { return pow(x[0], 3) + pow(x[0], -2); }),
      tensor_row("numbers as operands", {{{41}, 0.5, 2}},
                 [](Arguments x) { return (2 - x[0]) * 3 + 1 / x[0] + pow(2, x[0]) + pow(x[0], 1.7) / 4; }),
      tensor_row("scalars as operands", {{{5, 23}}, {{}, 1, 2}, {{1}, 1, 2}},
                 [](Arguments x) { return x[0] / sqrt(x[1] + x[2]) + exp(-x[1]); }),
      tensor_row("clamp", {{{9, 31}}, {{31}, -0.6, -0.2}}, [](Arguments x) { return clamp(x[0], x[1], 0.5); }),
      tensor_row("where", {{{9, 31}}, {{31}}, {{9, 1}}},
                 [](Arguments x) { return where(less(x[0], 0.1), x[0] * x[1], x[2]); }),
      tensor_row("cast", {{{13, 11}}, {{11}}},
                 [](Arguments x) {
                   const Tensor wide = exp(cast(x[0], DType::float64)) * cast(x[1], DType::float64);
                   return cast(wide - mean(wide, 0), x[0].dtype()) * x[0];
                 }),
      tensor_row("detach", {{{21, 9}, -3, 3}},
                 [](Arguments x) {
                   const Tensor weights = exp(x[0] - detach(max(x[0], 1, Keep::axes)));
                   return weights / sum(weights, 1, Keep::axes);
                 }),
  };
}

std::vector<Row> reduction_rows() {
  return {
      reduction_row("sum of all", sum, {7, 5, 3}, {}),
      reduction_row("sum of a long vector", sum, {70001}, 0),
      reduction_row("sum of long rows", sum, {3, 5003}, -1),
      reduction_row("sum of short rows", sum, {2711, 6}, 1, Keep::axes),
      reduction_row("sum of long columns", sum, {4501, 16}, 0),
      reduction_row("sum of long, few columns", sum, {3001, 3}, 0),
      reduction_row("sum of short columns", sum, {3, 4099}, 0),
      reduction_row("sum of the middle axis", sum, {31, 20, 10}, 1),
      reduction_row("sum of alternate axes", sum, {5, 3, 7, 4, 2}, {0, 2, 4}),
      reduction_row("mean", mean, {4, 301, 3}, {1, 2}, Keep::axes),
      reduction_row("max of all", max, {5003}, {}),
      reduction_row("max of rows", max, {301, 7}, 1),
      reduction_row("min of columns", min, {301, 7}, 0, Keep::axes),
      tensor_row("max with ties", {{{19, 5}}},
                 [](Arguments x) {
                   return max(concatenate({x[0], x[0]}, 1) - 3, 1);
                 }),
  };
}

std::vector<Row> layout_rows() {
  return {
      tensor_row("reshape", {{{6, 35}}, {{7}}},
                 [](Arguments x) {
                   return reshape(exp(x[0]), {-1, 3, 7}) * x[1];
                 }),
      tensor_row("unsqueeze", {{{33}}, {{9}}}, [](Arguments x) { return unsqueeze(x[0], 1) * x[1]; }),
      tensor_row("broadcast_to", {{{5, 1, 3}}},
                 [](Arguments x) {
                   return broadcast_to(x[0], {2, 5, 41, 3});
                 }),
      tensor_row("transpose", {{{131, 67}}}, [](Arguments x) { return transpose(x[0]); }),
      tensor_row("transpose of outer axes", {{{4, 5, 3, 7}}},
                 [](Arguments x) {
                   return reshape(transpose(x[0], 0, 2), {3, -1});
                 }),
      tensor_row(
          "slice", {{{5, 103, 6}}},
          [](Arguments x) { return slice(slice(x[0], -1, 1, 4), 1, 2, 101) * slice(slice(x[0], 2, 3, 6), 1, 0, 99); }),
      tensor_row("concatenate columns", {{{1301, 3}}, {{1301, 1}}, {{1301, 17}}},
                 [](Arguments x) { return concatenate(x, -1); }),
      tensor_row("concatenate rows", {{{2, 3, 2503}}, {{2, 1, 2503}}}, [](Arguments x) { return concatenate(x, 1); }),
      indexed_row("gather rows", {2, 301, 19}, 701, 301,
                  [](const Tensor& x, const Tensor& k) { return gather(x, 1, k); }),
      indexed_row("gather values", {5, 37}, 29, 37, [](const Tensor& x, const Tensor& k) { return gather(x, -1, k); }),
      indexed_row("gather and concatenate indices", {11, 3}, 11, 11,
                  [](const Tensor& x, const Tensor& k) {
                    return gather(x, 0, concatenate({gather(k, 0, k), k}, 0));
                  }),
      indexed_row("scatter_add", {3, 53, 5}, 53, 17,
                  [](const Tensor& x, const Tensor& k) { return scatter_add(x, 1, k, 17); }),
      indexed_row("scatter_add of long rows", {5, 4201}, 5, 3,
                  [](const Tensor& x, const Tensor& k) { return scatter_add(x, 0, k, 3); }),
  };
}

std::vector<Row> matmul_rows() {
  return {
      matmul_row("matmul", {37, 29}, {29, 53}),
      matmul_row("matmul, left transposed", {29, 37}, {29, 21}, Transposed::left),
      matmul_row("matmul, right transposed", {37, 29}, {21, 29}, Transposed::right),
      matmul_row("matmul, both transposed", {29, 13}, {21, 29}, Transposed::both),
      matmul_row("matmul of batches", {3, 17, 5}, {3, 5, 9}),
      matmul_row("matmul of transposed batches", {3, 5, 17}, {3, 9, 5}, Transposed::both),
      matmul_row("matmul, tall and skinny", {3, 1501, 7}, {7, 6}),
      matmul_row("matmul of a matrix and a vector", {23, 301}, {301, 1}),
      matmul_row("matmul of single values", {1, 1}, {1, 1}),
  };
}

Tensor soft_assignment(Arguments x) {
  const Tensor closeness = pow(1 / (1 + sum(square(unsqueeze(x[0], 1) - x[1]), 2) / 1.5), 1.25);
  return closeness / sum(closeness, 1, Keep::axes);
}

/// More instructions, and more values alive at once, than one fused loop holds.
Tensor long_chain(Arguments x) {
  std::array<Tensor, 15> terms;
  for (std::size_t k = 0; k < terms.size(); ++k) terms[k] = sin((k == 0 ? x[0] : terms[k - 1]) * 1.1 + x[1]);
  Tensor total = x[0];
  for (auto term = terms.rbegin(); term != terms.rend(); ++term) total = total * 0.5 + *term;
  return total;
}

std::vector<Row> fused_rows() {
  return {
      tensor_row("fused pairwise distances", {{{403, 10}}, {{20, 10}}}, soft_assignment),
      tensor_row("fused scaling of nodal fields", {{{3, 1103, 6}}, {{3, 1, 1}}, {{1103, 1}}, {{6}}},
                 [](Arguments x) { return (x[0] * x[1] + x[3]) * x[2]; }),
      tensor_row("fused bias and activation", {{{2203, 16}}, {{16}}}, [](Arguments x) { return silu(x[0] + x[1]); }),
      tensor_row("fused transposed and plain reads", {{{43, 43}}},
                 [](Arguments x) {
                   const Tensor y = matmul(x[0], x[0]);
                   return y * transpose(y) + slice(y, 0, 1, 2);
                 }),
      tensor_row("fused chain beyond one loop", {{{3, 47}}, {{47}}}, long_chain),
  };
}

Row lstm_row(const char* name, const LstmSizes& n) {
  const RowInput x{{n.length, n.batch, n.inputs}};
  return tensor_row(name, {x, {{n.gates(), n.inputs}}, {{n.gates(), n.hidden}, -0.3, 0.3}, {{n.gates()}}},
                    [](Arguments t) { return lstm(t[0], t[1], t[2], t[3]); });
}

std::vector<Row> lstm_rows() {
  return {
      lstm_row("lstm", {.length = 5, .batch = 9, .inputs = 3, .hidden = 19}),
      lstm_row("lstm of a long sequence", {.length = 70, .batch = 2, .inputs = 1, .hidden = 8}),
      lstm_row("lstm in several spans", {.length = 9, .batch = 131, .inputs = 1, .hidden = 2}),
      lstm_row("lstm of one step", {.length = 1, .batch = 1, .inputs = 2, .hidden = 1}),
  };
}

}  // namespace

std::vector<Row> tensor_rows() {
  std::vector<Row> rows;
  for (const auto part : {elementwise_rows, reduction_rows, layout_rows, matmul_rows, fused_rows, lstm_rows}) {
    for (Row& row : part()) rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace fempinn::detail
