#include <fempinn/core/random.hpp>
#include <fempinn/nn/convolution.hpp>

#include "support.hpp"

namespace fempinn::test {
namespace {

using Inputs = std::span<const Tensor>;

void check_rows(const std::vector<detail::Row>& rows, const std::shared_ptr<Backend>& gpu) {
  for (const detail::Row& row : rows) {
    const std::string fault = detail::check_row(row, gpu).fault;
    INFO(row.name << ": " << fault);
    CHECK(fault.empty());
  }
}

TEST_CASE("every row of the table passes on the CUDA back end") { check_rows(detail::all_rows(), fresh_gpu()); }

TEST_CASE("rows of every length find a team, and long ones are shared out") {
  std::vector<detail::Row> rows;
  for (const Index length : {3, 21, 90, 700, 9001}) {
    const std::string size = " of " + std::to_string(length);
    rows.push_back({"row sums" + size, {{{3, length}}}, detail::plain([](Inputs x) { return sum(square(x[0]), 1); })});
    rows.push_back({"column maxima" + size, {{{length, 5}}}, detail::plain([](Inputs x) { return max(x[0], 0); })});
    rows.push_back({"inner axis" + size, {{{2, length, 3}}, {{2, length, 5}}}, detail::plain([](Inputs x) {
                      return matmul(x[0], x[1], Transposed::left);
                    })});
  }
  check_rows(rows, fresh_gpu());
}

TEST_CASE("convolutions are right on each side of the limits between our kernels and cuDNN's") {
  std::vector<detail::Row> rows;
  const auto expression = detail::plain([](Inputs x) { return convolve(x[0], x[1], x[2]); });
  for (const Shape& weights : {Shape{12, 3, 3, 3, 4},
                               {12, 3, 3, 3, 20},
                               {20, 1, 3, 3, 16},
                               {10, 3, 1, 3, 6},
                               {9, 3, 3, 3, 3},
                               {6, 1, 1, 1, 16},
                               {4, 3, 3, 1, 2},
                               {7, 1, 1, 1, 5},
                               {4, 1, 1, 5, 4}}) {
    rows.push_back({weights.text(), {{{2, 3, 2, 7, weights[4]}}, {weights}, {{weights[0]}}}, expression});
  }
  check_rows(rows, fresh_gpu({.tf32 = GENERATE(false, true), .checking = true}));
}

TEST_CASE("scatter_add sorts more indices than one run holds") {
  const auto build = [](Engine& engine, DType) -> detail::Expression {
    std::vector<std::int32_t> values(333);
    Random random(3);
    for (std::int32_t& value : values) value = static_cast<std::int32_t>(random.below(44)) - 2;
    const Variable indices = engine.variable("indices", Role::data, {333}, DType::int32);
    indices.write(values);
    return [=](Inputs x) { return scatter_add(x[0], 1, x[0].tape().read(indices), 40); };
  };
  check_rows({{"scatter_add", {{{2, 333, 3}}}, build}}, fresh_gpu());
}

TEST_CASE("random chains give the CPU's values") {
  const auto gpu = fresh_gpu();
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const auto chain = [seed](Inputs x) {
      Random random(seed);
      std::vector<Tensor> values(x.begin(), x.end());
      const auto any = [&] { return values[random.below(std::ssize(values))]; };
      for (int step = 0; step < 24; ++step) {
        const Tensor a = any(), b = any(), c = any();
        const std::array choices{a + b, 0.5 * a - b, tanh(a) * b, where(less(a, 0.1), b, c), where(less(a, b), 2, -1)};
        values.push_back(choices[random.below(5)]);
      }
      Tensor total = values[0];
      for (int term = 0; term < 9; ++term) total = total + any();
      return total;
    };
    const detail::Row row{
        "chain", {{{3, 4, 6}}, {{4, 1}}, {{6}}, {{3, 1, 6}}, {{}}, {{3, 4, 6}}}, detail::plain(chain)};
    const auto found = detail::evaluate_row(row, gpu, DType::float64);
    const auto expected = detail::evaluate_row(row, cpu_backend({.threads = 1, .reference = true}), DType::float64);
    INFO("seed " << seed);
    CHECK_THAT(found.value, Catch::Matchers::Approx(expected.value).epsilon(1e-10).margin(1e-12));
    CHECK_THAT(found.gradients[0], Catch::Matchers::Approx(expected.gradients[0]).epsilon(1e-10).margin(1e-12));
  }
}

}  // namespace
}  // namespace fempinn::test
