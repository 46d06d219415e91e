#include <support/test.hpp>

#include <cmath>

#include <support/values.hpp>

#include <fempinn/fempinn.hpp>
#include <fempinn/mesh/quadratic_mesh.hpp>
#include <fempinn/mesh/split_hexahedra.hpp>

namespace fempinn::test {
namespace {

OwnedSample solved(Case problem) {
  problem.settings.set("device", "cpu");
  problem.settings.set("threads", "1");
  Results results;
  solve(problem, results);
  return results.samples.back();
}

/// The entries (i, j) of A A^T + I / 10, for a random A.
Values random_tensor(int size, const std::vector<std::array<int, 2>>& entries, Random& random) {
  const Values a = random_values(Index{size} * size, random);
  Values tensor;
  for (const auto& [i, j] : entries) {
    tensor.push_back(i == j ? 0.1 : 0);
    for (int k = 0; k < size; ++k) tensor.back() += a[size * i + k] * a[size * j + k];
  }
  return tensor;
}

/// A block that is held at x = 0, of a random cell, with a random tensor in each element and perhaps constraints.
Case random_body(bool is_scalar, Index constraints, Random& random) {
  Case body{.mesh = block_mesh({3 + random.below(3), 2, 2}, {3, 1, 1})};
  if (const Index cell = random.below(4); cell > 1)
    body.mesh = detail::quadratic_mesh(detail::split_hexahedra(body.mesh, std::array{cell == 2 ? 4 : 8}));
  body.settings.element =
      std::array{ElementKind::full, ElementKind::incompatible, ElementKind::enhanced}[random.below(3)];
  std::vector<std::array<int, 2>> entries{{0, 0}, {1, 1}, {2, 2}, {0, 1}, {1, 2}, {0, 2}};
  if (!is_scalar) entries.clear();
  for (int k = 0; k < 36 && !is_scalar; ++k) {
    if (k % 6 >= k / 6) entries.push_back({k / 6, k % 6});
  }
  body.laws.list = {is_scalar ? Law(laws::Conduction{}) : Law(laws::AnisotropicElasticity{})};
  Values young;
  for (Index element = 0; element < body.mesh.element_count(); ++element) {
    std::ranges::copy(random_tensor(is_scalar ? 3 : 6, entries, random), std::back_inserter(body.laws.fields));
    young.push_back(std::pow(100, random.uniform(0, 1)));
    const Values sides{0, 0, 0, random.uniform(0, 5), 0, 0};
    if (is_scalar) body.film.insert(body.film.end(), sides.begin(), sides.end());
  }
  body.young = SampleField(young);
  std::vector<Index> loose;
  for (Index dof = 0; dof < std::ssize(body.mesh.nodes); ++dof) {
    const bool exists = !is_scalar || dof % 3 == 0;
    body.fixed.push_back(exists && body.mesh.nodes[dof / 3 * 3] == 0 ? 1 : 0);
    if (exists && body.fixed.back() == 0) loose.push_back(dof);
  }
  if (constraints > 0) body.constraints.push_back(periodic_faces(body.mesh, 1));
  for (int k = 0; k < 5 && constraints > 1; ++k) {
    Equation& equation = body.constraints.emplace_back(Constraint{"an equation"}).equations.emplace_back();
    for (int term = 0; term < 3; ++term)
      equation.terms.push_back({loose[random.below(std::ssize(loose))], random.uniform(0.5, 2)});
  }
  return body;
}

/// A unit cube on rollers, whose face x = 1 is moved along x.
Case pulled_cube(double pull) {
  Case cube{.mesh = block_mesh({2, 2, 2}, {1, 1, 1})};
  Values prescribed;
  for (std::size_t k = 0; k < cube.mesh.nodes.size(); ++k) {
    const bool is_pulled = k % 3 == 0 && cube.mesh.nodes[k] == 1;
    cube.fixed.push_back(is_pulled || cube.mesh.nodes[k] == 0 ? 1 : 0);
    prescribed.push_back(is_pulled ? pull : 0);
  }
  cube.prescribed = SampleField(prescribed);
  return cube;
}

/// It loses stiffness for good as it is stretched along x.
struct Damage {
  static constexpr const char* name = "damage";
  static constexpr Kinematics kinematics = Kinematics::small_strain;
  static constexpr std::array fields{"young", "poisson", "rate"};
  static constexpr std::array state{"largest_strain"};

  std::array<Symbol, 6> stress(LawPoint& at) const {
    at.state[0] = max(at.state[0], at.strain[0]);
    std::array<Symbol, 6> stress = laws::IsotropicElasticity().stress(at);
    for (Symbol& part : stress) part = part / (1 + at.fields[2] * at.state[0]);
    return stress;
  }
};

}  // namespace

TEST_CASE("the bound is never under the true error, for heat, anisotropy and constraints") {
  Random random(17);
  for (int trial = 0; trial < 18; ++trial) {
    const bool is_scalar = trial % 2 == 0;
    Case body = random_body(is_scalar, trial % 3, random);
    body.settings.tolerance = 1e-10;
    // Each answer satisfies the constraints, and its load times itself is the square of its energy norm.
    const auto answer_to_random_load = [&] {
      Values forces = random_values(std::ssize(body.fixed), random), field(forces.size());
      for (std::size_t k = 0; k < forces.size() && is_scalar; ++k) forces[k] *= k % 3 == 0 ? 1 : 0;
      body.forces = SampleField(forces);
      const OwnedSample sample = solved(body);
      for (std::size_t k = 0; k < field.size(); ++k)
        field[k] = !is_scalar ? sample.displacement[k] : k % 3 == 0 ? sample.temperature[k / 3] : 0;
      return std::pair(field, std::sqrt(dot(forces, field)));
    };
    const auto [mistake, mistake_norm] = answer_to_random_load();
    const auto [exact, exact_norm] = answer_to_random_load();
    for (const double error : {1e-5, 0.02}) {
      Values guess = exact;
      for (std::size_t k = 0; k < guess.size(); ++k) guess[k] += error * exact_norm / mistake_norm * mistake[k];
      body.known_displacement = SampleField(guess);
      const double bound = solved(body).error_bound.value();
      INFO("trial " << trial << ", error " << error);
      CHECK(bound >= error * (1 - 1e-4));  // The two answers are good to 1e-10.
      CHECK(bound < 10 * error);
    }
  }
}

TEST_CASE("a law of one's own keeps its state from step to step") {
  Case cube = pulled_cube(0.01);
  cube.laws = {{Damage{}}, {200, 0, 100}};
  cube.settings.load_factors = {1, 0.5};
  CHECK(std::abs(solved(cube).stress[0] - 200 * 0.005 / 2) < 1e-7);
}

TEST_CASE("a law that is not at rest, or gives NaN, is refused with the cause") {
  Case cube = pulled_cube(0.01);
  const auto refusal = [&](const std::function<Symbol(const Symbol&)>& of_strain) {
    cube.laws = {{Law({"mine", Kinematics::small_strain}, [&](LawPoint& at) {
      std::vector<Symbol> stress;
      std::ranges::transform(at.strain, std::back_inserter(stress), of_strain);
      return stress;
    })}};
    try {
      solved(cube);
    } catch (const Error& error) {
      return std::string(error.what());
    }
    return std::string();
  };
  CHECK_THAT(refusal([](const Symbol& strain) { return strain + 1; }),
             Catch::Contains("'mine'") && Catch::Contains("rest"));
  CHECK_THAT(refusal([](const Symbol& strain) { return log(strain - 1); }), Catch::Contains("NaN"));
  CHECK(refusal([](const Symbol& strain) { return strain; }).empty());
}

}  // namespace fempinn::test
