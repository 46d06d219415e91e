// Rows at the sizes where a back end changes its kernel, or how it shares out the work.
#include <fmt/core.h>

#include <fempinn/check/table.hpp>
#include <fempinn/core/random.hpp>
#include <fempinn/nn/convolution.hpp>

namespace fempinn::detail {
namespace {

using SizedInputs = std::span<const Tensor>;

Expression long_scatter_add(Engine& engine, DType /*dtype*/) {
  std::vector<std::int32_t> values(333);
  Random random(3);
  for (std::int32_t& value : values) value = static_cast<std::int32_t>(random.below(44)) - 2;
  const Variable indices = engine.variable("indices", Role::data, {333}, DType::int32);
  indices.write(values);
  return [=](SizedInputs x) { return scatter_add(x[0], 1, x[0].tape().read(indices), 40); };
}

/// Four products wait while every input is read once more.
Tensor crowded_sum(SizedInputs x) {
  const Tensor p = x[0] * x[1], q = x[2] * x[3], r = x[4] * x[5], s = x[6] * x[7];
  Tensor total = x[0];
  for (const Tensor& input : x.subspan(1)) total = total + input;
  return sum(p + (q - (r + s * total)), 1);
}

}  // namespace

std::vector<Row> size_rows() {
  std::vector<Row> rows{{"scatter_add of 333", {{{2, 333, 3}}}, long_scatter_add},
                        {"sum of a crowded chain", std::vector<RowInput>(8, {{3, 10}}), plain(crowded_sum)}};
  for (const Index length : {21, 90, 700, 9001}) {
    rows.push_back({fmt::format("row sums of {}", length), {{{3, length}}}, plain([](SizedInputs x) {
                      return sum(square(x[0]), 1);
                    })});
    rows.push_back({fmt::format("column sums of {}", length), {{{length, 5}}}, plain([](SizedInputs x) {
                      return sum(exp(x[0]), 0);
                    })});
    rows.push_back({fmt::format("matmul over {}", length),
                    {{{2, length, 3}}, {{2, length, 5}}},
                    plain([](SizedInputs x) { return matmul(x[0], x[1], Transposed::left); })});
  }
  for (const Shape& weights : {Shape{12, 3, 3, 3, 4},
                               {12, 3, 3, 3, 20},
                               {20, 1, 3, 3, 16},
                               {10, 3, 1, 3, 6},
                               {9, 3, 3, 3, 3},
                               {6, 1, 1, 1, 16},
                               {4, 3, 3, 1, 2},
                               {4, 1, 1, 5, 4}}) {
    rows.push_back({"convolution by " + weights.text(),
                    {{{2, 3, 2, 7, weights[4]}}, {weights}, {{weights[0]}}},
                    plain([](SizedInputs x) { return convolve(x[0], x[1], x[2]); })});
  }
  return rows;
}

}  // namespace fempinn::detail
