#include <support/test.hpp>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/cpu/backend.hpp>

namespace fempinn::test {
namespace {

using Values = std::vector<double>;

struct TapeFixture {
  Variable make(const Values& values, DType dtype = DType::float64) {
    const Variable variable = engine.variable("x", Role::weights, {static_cast<Index>(values.size())}, dtype);
    variable.write(values);
    return variable;
  }

  Engine engine{cpu_backend({.threads = 1, .checking = true})};
};

}  // namespace

TEST_CASE_METHOD(TapeFixture, "a step that equals a planned one runs again, and any other is refused") {
  const Variable x = make({1, 2});
  for (int step = 0; step < 3; ++step) engine.step([&](Tape& tape) { tape.assign(x, 2 * tape.read(x)); });
  CHECK(x.values() == Values{8, 16});
  CHECK_THROWS_WITH(engine.step([&](Tape& tape) { tape.assign(x, 3 * tape.read(x)); }), mentions("never grows"));
  CHECK_THROWS_WITH(make({1}), mentions("already bound"));
}

TEST_CASE_METHOD(TapeFixture, "steps that differ only in their connectivity are told apart") {
  const Variable a = make({5});
  const Variable b = make({3});
  const auto difference = [&](bool reversed) {
    return [&, reversed](Tape& tape) {
      const Tensor first = tape.read(a);
      const Tensor second = tape.read(b);
      tape.assign(a, reversed ? second - first : first - second);
    };
  };
  engine.record("forward", difference(false));
  engine.record("reversed", difference(true));
  engine.step(difference(true));
  CHECK(a.item() == -2);
}

TEST_CASE_METHOD(TapeFixture, "a tensor kept past the reset is an error") {
  const Variable x = make({1});
  Tensor kept;
  engine.record("first", [&](Tape& tape) { kept = tape.read(x); });
  CHECK_THROWS_WITH(kept.shape(), mentions("after its tape was reset"));
  CHECK_THROWS_WITH(engine.record("second", [&](Tape& tape) { tape.assign(x, kept + tape.read(x)); }),
                    mentions("after its tape was reset"));
}

TEST_CASE_METHOD(TapeFixture, "reads see the values of their place on the tape") {
  const Variable a = make({1, 2});
  const Variable b = make({3, 4});
  const Variable c = make({0, 0});
  const Variable d = make({0, 0});
  SECTION("an exchange") {
    engine.step([&](Tape& tape) {
      const Tensor old = tape.read(a);
      tape.assign(a, tape.read(b));
      tape.assign(b, old);
    });
    CHECK(a.values() == Values{3, 4});
    CHECK(b.values() == Values{1, 2});
  }
  SECTION("an old value read after the new one is made") {
    engine.step([&](Tape& tape) {
      const Tensor old = tape.read(a);
      tape.assign(a, old + 10);
      tape.assign(c, old * tape.read(a));
      tape.assign(d, tape.read(c));
    });
    CHECK(a.values() == Values{11, 12});
    CHECK(c.values() == Values{11, 24});
    CHECK(d.values() == Values{11, 24});
  }
  SECTION("a value that reads its own variable in another order") {
    const Variable square = engine.variable("square", Role::data, {40, 40}, DType::float64);
    square.write(Values{7}, 1);
    engine.step([&](Tape& tape) { tape.assign(square, transpose(tape.read(square)) - tape.read(square)); });
    CHECK(square.values()[1] == -7);
    CHECK(square.values()[40] == 7);
  }
}

TEST_CASE_METHOD(TapeFixture, "gradients stop at NoGradient and detach, and can be taken twice") {
  const Variable x = make({3});
  const Variable unused = make({1});
  const Variable result = make({0, 0, 0});
  engine.step([&](Tape& tape) {
    const Tensor value = tape.read(x);
    const Tensor constant = [&] {
      const NoGradient guard(tape);
      return value * value;
    }();
    tape.backward(constant * value + detach(value) + value * value * value, std::array{x, unused});
    const Tensor first = tape.gradient(x);
    const Tensor none = tape.gradient(unused);
    tape.backward(first, std::array{x});
    tape.assign(result, concatenate({first, tape.gradient(x), none}, 0));
    CHECK_THROWS_WITH(tape.gradient(unused), mentions("latest backward"));
  });
  CHECK(result.values() == Values{36, 18, 0});
}

TEST_CASE_METHOD(TapeFixture, "a variable's name stays in place when others are added") {
  const Variable first = make({1});
  const std::string* name = &first.name();
  for (int count = 0; count < 100; ++count) make({1});
  CHECK(name == &first.name());
}

TEST_CASE_METHOD(TapeFixture, "errors name the operation and the shapes") {
  const Variable two = make({1, 2});
  const Variable three = make({1, 2, 3});
  const Variable single = make({1, 2}, DType::float32);
  engine.record("errors", [&](Tape& tape) {
    const Tensor a = tape.read(two);
    const Tensor b = tape.read(three);
    CHECK_THROWS_WITH(a + b, "add: shapes [2] and [3] do not broadcast");
    CHECK_THROWS_WITH(a * tape.read(single), mentions("float64 and float32"));
    CHECK_THROWS_WITH(reshape(b, {2, -1}), "reshape: [3] cannot become [2, -1]");
    CHECK_THROWS_WITH(slice(b, 0, 2, 4), mentions("[2, 4)"));
    CHECK_THROWS_WITH(sum(b, 1), mentions("no axis 1"));
    CHECK_THROWS_WITH(matmul(unsqueeze(a, 0), unsqueeze(b, 1)), mentions("[1, 2] by float64 [3, 1]"));
    CHECK_THROWS_WITH(tape.assign(two, b), mentions("but the value is float64 [3]"));
    CHECK_THROWS_WITH(tape.backward(b, std::array{three}), mentions("one value"));
  });
  CHECK_THROWS_WITH(two.write(Values{1, 2, 3}), mentions("no room"));
  CHECK_THROWS_WITH(two.item(), mentions("before the engine's memory is bound"));
  CHECK_THROWS_WITH(engine.variable("vast", Role::data, {1 << 30, 1 << 30, 1 << 30}, DType::float32),
                    mentions("no memory holds"));
  Engine other(detail::cpu_backend({.threads = 1}));
  const Program foreign = other.record("nothing", [](Tape&) {});
  for (const Program program : {Program{}, foreign}) {
    CHECK_THROWS_WITH(engine.run(program), mentions("not recorded on this engine"));
  }
  CHECK_THROWS_WITH(Engine(nullptr), mentions("needs a back end"));
}

}  // namespace fempinn::test
