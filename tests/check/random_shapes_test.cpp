// The tuned kernels choose among tilings by shape, so they are tried on many shapes.
#include <support/instruction_sets.hpp>

#include <fempinn/check/table.hpp>
#include <fempinn/core/random.hpp>

using namespace fempinn;
using namespace fempinn::detail;

namespace {

Index random_extent(Random& random) {
  constexpr std::array<Index, 14> extents{1, 2, 3, 3, 4, 6, 7, 10, 16, 20, 33, 64, 257, 1100};
  return extents[random.below(extents.size())];
}

Shape random_shape(Random& random, Index rank, Index largest) {
  for (;;) {
    Shape shape;
    for (Index axis = 0; axis < rank; ++axis) shape.append(random_extent(random));
    if (shape.size() <= largest) return shape;
  }
}

/// Three operands, each broadcast along some axes and one transposed, reduced along some axes.
Row random_loop(Random& random) {
  const Shape box = random_shape(random, 1 + random.below(5), 30000);
  const auto some_of_the_box = [&] {
    Shape shape = box;
    for (int axis = 0; axis < box.rank(); ++axis) shape[axis] = random.below(3) == 0 ? 1 : box[axis];
    return shape;
  };
  const Shape a = some_of_the_box(), b = some_of_the_box();
  Shape c = some_of_the_box();
  const auto swapped = static_cast<int>(random.below(box.rank()));
  std::swap(c[swapped], c[-1]);
  std::array<int, 2> axes{};
  for (int& axis : axes) axis = static_cast<int>(random.below(box.rank()));
  const Index ending = random.below(3);

  const auto expression = [=](std::span<const Tensor> x) {
    const Tensor y = broadcast_to((x[0] + 2 * x[1]) * transpose(x[2], swapped, -1), box);
    return ending == 0 ? y : ending == 1 ? sum(y, {axes[0], axes[1]}) : max(-y, {axes[0], axes[1]});
  };
  return {box.text() + " from " + a.text() + b.text() + c.text(),
          {{a, 1, 2}, {b, 1, 2}, {c, 1, 2}},
          plain(expression),
          1e-5,
          ending != 2};
}

Row random_product(Random& random) {
  const Shape sizes = random_shape(random, 3, 100000);
  const auto transposed = static_cast<Transposed>(random.below(4));
  Shape left{sizes[0], sizes[1]}, right{sizes[1], sizes[2]};
  if (transposed == Transposed::left || transposed == Transposed::both) std::swap(left[0], left[1]);
  if (transposed == Transposed::right || transposed == Transposed::both) std::swap(right[0], right[1]);
  return {left.text() + " by " + right.text(), {{left}, {right}}, plain([=](std::span<const Tensor> x) {
            return matmul(x[0], x[1], transposed);
          })};
}

double largest_difference(const std::vector<double>& a, const std::vector<double>& b) {
  double largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const double difference = std::abs(a[i] - b[i]) / (1 + std::abs(b[i]));
    if (std::isnan(difference)) return difference;
    largest = std::max(largest, difference);
  }
  return largest;
}

void compare_with_reference_kernels(const Row& row, DType dtype) {
  INFO(row.name << ", " << name_of(dtype));
  const double tolerance = dtype == DType::float32 ? 2e-4 : 1e-12;
  const RowValues expected = evaluate_row(row, detail::cpu_backend({.threads = 1, .reference = true}), dtype);
  const RowValues values = evaluate_row(row, detail::cpu_backend({.threads = 1, .checking = true}), dtype);
  CHECK(largest_difference(values.value, expected.value) <= tolerance);
  for (std::size_t input = 0; input < values.gradients.size(); ++input) {
    CHECK(largest_difference(values.gradients[input], expected.gradients[input]) <= tolerance);
  }
}

}  // namespace

TEST_CASE("Loops of random shapes agree with the reference") {
  Random random(11);
  for (int k = 0; k < 200; ++k)
    compare_with_reference_kernels(random_loop(random), k % 3 ? DType::float32 : DType::float64);
}

TEST_CASE("Products of random shapes agree with the reference") {
  Random random(12);
  for (int k = 0; k < 60; ++k)
    compare_with_reference_kernels(random_product(random), k % 3 ? DType::float32 : DType::float64);
}

TEST_CASE("Fusing a chain without reductions changes no bit") {
  const auto chain = [](std::span<const Tensor> x) {
    return pow(sigmoid(x[0] * x[1] + x[2]), x[1]) * tanh(x[0]) + log(1 + exp(x[0] - x[2]));
  };
  const Row row{"chain", {{{211, 7}, -3, 3}, {{211, 1}}, {{7}}}, plain(chain), 1e-5, false};
  test::for_each_instruction_set([&](const std::shared_ptr<Backend>& backend) {
    for (const DType dtype : {DType::float32, DType::float64}) {
      CHECK((evaluate_row(row, backend, dtype) == evaluate_row(row, backend, dtype, {.fuse = false})));
    }
  });
}

TEST_CASE("Work that is split along its sum has the same bits on any number of threads", "[threads]") {
  const auto expression = [](std::span<const Tensor> x) {
    return matmul(x[0], x[1], Transposed::left) + sum(x[1] * x[1], 0) + max(x[0]);
  };
  const Row row{"long sums", {{{9001, 11}}, {{9001, 13}}}, plain(expression), 1e-5, false};
  compare_with_reference_kernels(row, DType::float64);
  const RowValues values = evaluate_row(row, detail::cpu_backend({.threads = 1}), DType::float32);
  CHECK((evaluate_row(row, detail::cpu_backend({.threads = 3}), DType::float32) == values));
  // With no room for partial sums, the work is not split.
  CHECK(largest_difference(evaluate_row(row, detail::cpu_backend(), DType::float32, {.workspace_cap = 0}).value,
                           values.value) < 1e-5);
}

TEST_CASE("An operation on a tensor with no values is refused") {
  const auto fault = [](const Expression& expression) {
    return check_row({"empty", {{{0, 3}}}, plain(expression)}, detail::cpu_backend({.threads = 1})).fault;
  };
  using Inputs = std::span<const Tensor>;
  CHECK_THAT(fault([](Inputs x) { return 2 * x[0]; }), test::mentions("no values"));
  CHECK_THAT(fault([](Inputs x) { return sum(x[0], 0); }), test::mentions("no values"));
  CHECK_THAT(fault([](Inputs x) { return matmul(x[0], x[0], Transposed::left); }), test::mentions("no values"));
  CHECK_THAT(fault([](Inputs x) { return concatenate({x[0], x[0]}, 1); }), test::mentions("no values"));
}
