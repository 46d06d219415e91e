#include <fempinn/core/random.hpp>
#include <fempinn/cuda/pack.hpp>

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

TEST_CASE("the kernels chosen with TF32 allowed are right too") {
  check_rows(detail::size_rows(), fresh_gpu({.tf32 = true, .checking = true}));
}

TEST_CASE("a maximum is shared out as a sum is") {
  check_rows({{"column maxima", {{{9001, 5}}}, detail::plain([](Inputs x) { return max(x[0], 0); })}}, fresh_gpu());
}

TEST_CASE("a Divisor divides on both sides of 2^31") {
  Random random(5);
  constexpr Index limit = Index{1} << 31;
  for (const Index divisor : {Index{1}, Index{3}, Index{4096}, Index{38149}, limit - 1, limit, 3 * limit + 1}) {
    for (const Index whole : {Index{0}, divisor - 1, divisor, random.below(limit), limit - 1, limit, 999 * limit + 7}) {
      Index quotient = whole;
      CHECK(detail::cuda::Divisor(divisor).split(quotient) == whole % divisor);
      CHECK(quotient == whole / divisor);
    }
  }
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
