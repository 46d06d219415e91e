#include <support/test.hpp>
#include <support/tiny_models.hpp>

#include <array>

namespace fempinn::test {
namespace {

/// Rubber bars that are squeezed by these shares of their length.
Case squeezed_bars(std::span<const double> shares) {
  Case problem = tiny_case("rubber");
  const std::vector<double>& nodes = problem.mesh.nodes;
  const double length = nodes[nodes.size() - 3];
  std::vector<double> prescribed(shares.size() * nodes.size());
  for (std::size_t k = 0; k < nodes.size(); k += 3) {
    if (nodes[k] != length) continue;
    problem.fixed[k] = problem.fixed[k + 1] = problem.fixed[k + 2] = 1;
    for (std::size_t sample = 0; sample < shares.size(); ++sample) {
      prescribed[sample * nodes.size() + k] = -shares[sample] * length;
    }
  }
  problem.young = SampleField(std::vector<double>(problem.mesh.element_count(), 1));
  problem.forces = {};
  problem.prescribed = SampleField(prescribed, std::ssize(shares));
  return problem;
}

TEST_CASE("solve hands over the other samples before it throws for one that has failed") {
  Results results;
  try {
    solve(squeezed_bars(std::array{0.02, 1.1, 0.05}), results);
    FAIL("a bar was squeezed by 110%");
  } catch (const SamplesFailed<SolveReport>& error) {
    CHECK(error.failure() == Failure::computation);
    CHECK_THAT(error.what(), mentions("sample 1"));
    CHECK(error.report().samples == 2);
    REQUIRE(error.report().failed_samples.size() == 1);
    CHECK(error.report().failed_samples[0].sample == 1);
  }
  REQUIRE(results.samples.size() == 2);
  CHECK(results.samples[0].sample == 0);
  CHECK(results.samples[1].sample == 2);

  Results alone;
  solve(squeezed_bars(std::array{0.05}), alone);
  CHECK_THAT(results.samples[1].displacement, Catch::Matchers::Approx(alone.samples.at(0).displacement).margin(1e-9));
}

}  // namespace
}  // namespace fempinn::test
