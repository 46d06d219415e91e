// The elementary functions over the whole range of each type, where the table only samples the middle.
#include <cmath>
#include <limits>

#include <support/instruction_sets.hpp>

#include <fempinn/autodiff/loop.hpp>
#include <fempinn/core/random.hpp>
#include <fempinn/cpu/tensor/spans.hpp>

using namespace fempinn;
using namespace fempinn::detail;

namespace {

template <class Real>
std::vector<Real> awkward_values() {
  using Limits = std::numeric_limits<Real>;
  std::vector<Real> values{Limits::quiet_NaN()};
  for (const double size :
       {0.0, 1e-30, 0.5, 1.0, 1.5, 2.0, 3.0, 87.0, 88.5, 89.0, 103.0, 709.5, 710.0, 744.0, 0x1p23 + 1, 1e30}) {
    values.insert(values.end(), {static_cast<Real>(size), static_cast<Real>(-size)});
  }
  for (const Real size : {Limits::denorm_min(), Limits::min(), Limits::max(), Limits::infinity()}) {
    values.insert(values.end(), {size, -size});
  }
  return values;
}

/// Every pair of awkward values, then random ones: of every size, of moderate size, and near 1 with large partners.
template <class Real>
std::pair<std::vector<Real>, std::vector<Real>> operand_pairs() {
  std::vector<Real> a, b;
  const auto add = [&](double first, double second) {
    a.push_back(static_cast<Real>(first));
    b.push_back(static_cast<Real>(second));
  };
  for (const Real first : awkward_values<Real>()) {
    for (const Real second : awkward_values<Real>()) add(first, second);
  }
  Random random(5);
  constexpr double widest = std::numeric_limits<Real>::max_exponent - 1;
  for (int k = 0; k < 500; ++k) {
    add(std::exp2(random.uniform(-widest - 20, widest)), random.uniform(-1, 1));
    add(random.uniform(-widest, widest) * 0.7, std::round(random.uniform(-9, 9)));
    add(random.normal() * std::exp2(random.uniform(-12, 3)), random.uniform(-4, 4));
    add(1 + 0.1 * random.normal(), random.uniform(-300, 300));
  }
  return {a, b};
}

template <class Real>
bool is_close(Opcode opcode, Real value, Real expected) {
  using Limits = std::numeric_limits<Real>;
  if (std::isnan(expected)) return std::isnan(value);
  if (std::signbit(value) != std::signbit(expected)) return false;
  if (std::isinf(expected)) return value == expected;
  const Real floor = opcode == Opcode::sigmoid ? Limits::min() : Limits::denorm_min();
  return std::abs(value - expected) <= 3 * Limits::epsilon() * std::abs(expected) + floor;
}

template <class Real>
void check_opcodes(DType dtype) {
  std::vector<Real> a, b;
  std::tie(a, b) = operand_pairs<Real>();
  const std::size_t count = a.size();
  for (auto* values : {&a, &b}) values->resize(count + cpu::granule_bytes);
  std::vector<Real> results(a.size()), shifted(a.size());

  for (auto index = static_cast<int>(Opcode::negate); index < opcode_count; ++index) {
    const auto opcode = static_cast<Opcode>(index);
    const cpu::SpanMap map = cpu::span_functions(dtype).map(opcode);
    map(a.data(), b.data(), a.data(), results.data(), count, 0);
    map(&a[1], &b[1], &a[1], &shifted[1], count - 1, 0);
    for (std::size_t i = 0; i < count; ++i) {
      const auto expected = static_cast<Real>(evaluate<long double>(opcode, a[i], b[i], a[i]));
      if (!is_close(opcode, results[i], expected)) {
        FAIL(name_of(opcode) << " of " << a[i] << " and " << b[i] << " is " << results[i] << ", not " << expected);
      }
      if (i > 0 && shifted[i] != results[i] && !std::isnan(expected)) {
        FAIL(name_of(opcode) << " of " << a[i] << " and " << b[i] << " depends on the lane");
      }
    }
    SUCCEED();
  }
}

}  // namespace

TEST_CASE("Opcodes are accurate over the whole range, and right at its limits") {
  test::for_each_instruction_set([](const std::shared_ptr<Backend>&) {
    check_opcodes<float>(DType::float32);
    check_opcodes<double>(DType::float64);
  });
}
