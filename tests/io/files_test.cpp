#include <filesystem>
#include <numeric>

#include <support/test.hpp>

#include <fempinn/core/random.hpp>
#include <fempinn/fempinn.hpp>
#include <fempinn/io/hdf5/stored_array.hpp>

#include "scratch_folder.hpp"

namespace fempinn::test {
namespace {

namespace fs = std::filesystem;

std::vector<double> sample_values(const SampleField& field, Index sample) {
  std::vector<double> values(field.size());
  if (field) field.read(sample, values);
  return values;
}

TEST_CASE("every example survives a file, read in any order") {
  const ScratchFolder folder;
  for (const ExampleDescription& example : list_examples()) {
    const Case original = example_case(example.name, {.cells = {3, 2, 2}, .samples = 4, .seed = 5});
    write_case(original, folder.path / "case.h5");
    const Case copy = read_case(folder.path / "case.h5");
    CHECK(copy.mesh.nodes == original.mesh.nodes);
    CHECK(copy.mesh.elements == original.mesh.elements);
    CHECK(copy.poisson == original.poisson);
    CHECK(copy.fixed == original.fixed);
    for (const auto field : {&Case::young, &Case::prescribed, &Case::forces, &Case::inputs}) {
      if (!(original.*field)) continue;
      if ((original.*field).varies()) CHECK(sample_values(original.*field, 0) != sample_values(original.*field, 1));
      for (const Index sample : {3, 0, 1, 1})
        CHECK(sample_values(copy.*field, sample) == sample_values(original.*field, sample));
    }
  }
}

TEST_CASE("an array with its samples last is read right, in turn and at random") {
  constexpr Index samples = 23, rows = 20000;  // More than one block of them.
  std::vector<double> stored(3 * rows * samples);
  std::iota(stored.begin(), stored.end(), 0);
  const ScratchFolder folder;
  const auto root = detail::Hdf5Object::create(folder.path / "array.h5", "array.h5");
  detail::AxisHabits habits;
  std::vector<std::string> notes;
  const SampleField field = detail::StoredArray(root.add_dataset("a", {3, rows, samples}, stored.data()),
                                                {{detail::ArrayForm::any, rows, 3}}, habits, notes)
                                .field();
  REQUIRE(field.samples() == samples);
  Random random(1);
  for (Index turn = 0; turn < 2 * samples; ++turn) {
    const Index sample = turn < samples ? turn : random.below(samples), row = random.below(rows),
                column = random.below(3);
    CHECK(sample_values(field, sample)[3 * row + column] == stored[(column * rows + row) * samples + sample]);
  }
}

TEST_CASE("a model comes back from its results file, and only a committed file counts") {
  const ScratchFolder folder;
  const fs::path path = folder.path / "results.h5";
  Model model{.mesh = block_mesh({2, 1, 1}, {2, 1, 1})};
  model.settings.set("network", "cnn");
  model.settings.set("seed", "18446744073709551615");
  model.arrays = {{"scale", {{}, {1e-300}}}, {"stage/0/weight", {{2, 1}, {0.1, -3}}}, {"none", {{0, 3}, {}}}};
  {
    ResultsFile file(path, model.mesh);
    file.add_history(std::vector<HistoryRow>(1300, {0.5, std::size_t{1} << 40, 0}));
    file.set_model(model);
    CHECK_FALSE(fs::exists(path));
    file.commit();
    CHECK_THROWS_WITH(file.commit(), mentions("once it is committed"));
    CHECK_THROWS_WITH(file.add_sample({}), mentions("once it is committed"));
  }
  ResultsFile(path, model.mesh).set_model({});
  CHECK(std::distance(fs::directory_iterator(folder.path), {}) == 1);

  const Model copy = read_model(path);
  CHECK(copy.settings.chosen() == model.settings.chosen());
  CHECK(copy.mesh.elements == model.mesh.elements);
  REQUIRE(copy.arrays.size() == model.arrays.size());
  for (const auto& entry : model.arrays) {
    CHECK(copy.arrays.at(entry.first).shape == entry.second.shape);
    CHECK(copy.arrays.at(entry.first).values == entry.second.values);
  }
  const auto history = detail::Hdf5Object::open(path).member("history");
  CHECK(history.member("resident_bytes").numbers() == std::vector<double>(1300, 0x1p40));
}

TEST_CASE("a case made in memory is checked like one from a file") {
  Case problem = example_case("cantilever", {.cells = {2, 1, 1}, .samples = 3});
  CHECK_NOTHROW(validate(problem));
  SECTION("sizes") {
    problem.forces = SampleField(std::vector<double>(35));
    CHECK_THROWS_WITH(validate(problem), mentions("/loads/forces has 35 values, but this mesh needs 36"));
  }
  SECTION("ids") {
    problem.mesh.element_ids = {70, 80};
    problem.young = SampleField({1, 1, 1, 1, 1, -2}, 3);
    CHECK_THROWS_WITH(validate(problem), mentions("/material/young is -2 at sample 2, element 80"));
  }
  SECTION("settings") {
    const auto refusal_of = [&](const Settings& settings) {
      problem.settings = settings;
      validate(problem);
    };
    CHECK_THROWS_WITH(refusal_of({.checkpoint_every = 0}), mentions("checkpoint_every must be a whole number from 1"));
    CHECK_THROWS_WITH(refusal_of({.batch = -1}), mentions("not '-1'"));
    CHECK_THROWS_WITH(refusal_of({.time_limit = NAN}), mentions("time_limit must be"));
    CHECK_THROWS_WITH(refusal_of({.precision = DType::int32}), mentions("unknown precision"));
  }
  CHECK_THROWS_WITH(problem.young.read(0, {}), mentions("cannot give sample 0 as 0 values"));
  CHECK_THROWS_WITH(SampleField({1, 2, 3}, 2), mentions("do not divide"));
}

TEST_CASE("the forces of the equilibrium example balance, as those of any symmetric stress do") {
  const Case problem = example_case("equilibrium", {.cells = {3, 2, 2}, .samples = 1});
  const std::vector<double> f = sample_values(problem.forces, 0);
  const std::vector<double>& x = problem.mesh.nodes;
  const double scale = *std::max_element(f.begin(), f.end());
  REQUIRE(scale > 1e6);
  for (std::size_t a = 0; a < 3; ++a) {
    const std::size_t b = (a + 1) % 3;
    double force = 0, moment = 0;
    for (std::size_t i = 0; i < f.size(); i += 3) {
      force += f[i + a];
      moment += x[i + a] * f[i + b] - x[i + b] * f[i + a];
    }
    CHECK(std::abs(force) < 1e-12 * scale);
    CHECK(std::abs(moment) < 1e-12 * scale);
  }
}

}  // namespace
}  // namespace fempinn::test
