#include <algorithm>
#include <cmath>

#include <fempinn/case/random_field.hpp>

#include "sources.hpp"

namespace fempinn::test {
namespace {

Case bar_family(const std::string& family) {
  return read_problem_text(
      "[[material]]\nyoung = 200\npoisson = 0.25\n[[load]]\non = 'right'\nforce = [4, 0, 0]\n"
      "[[load]]\non = 'right'\nforce = [0, 8, 0]\n[family]\n" +
      family);
}

}  // namespace

TEST_CASE("A family fills the ranges that it is given") {
  const Case family = bar_family("samples = 400\nstiffness_contrast = 16\nload_variation = 0.5");
  REQUIRE(family.samples() == 400);
  std::vector<double> moduli, factors;
  double covariance = 0;
  for (Index sample = 0; sample < 400; ++sample) {
    moduli.push_back(values_of(family.young, sample)[0]);
    const std::vector<double> forces = values_of(family.forces, sample);
    factors.push_back(forces[24]);
    CHECK(forces[33] == Approx(forces[24]));
    covariance += (forces[24] - 1) * (forces[25] / 2 - 1) / 400;
  }
  std::sort(moduli.begin(), moduli.end());
  std::sort(factors.begin(), factors.end());
  CHECK(moduli.front() == Approx(50).margin(0.5));
  CHECK(moduli.back() == Approx(800).margin(8));
  CHECK(factors.front() == Approx(0.51).margin(0.01));
  CHECK(factors.back() == Approx(1.49).margin(0.01));
  CHECK(std::abs(covariance) < 0.02);  // Each load has its own factor; one for both would give 1 / 12.
}

TEST_CASE("A sample depends only on its number and the seed") {
  const std::string ranges = "stiffness_contrast = 4\nload_variation = 0.1\n";
  const Case few = bar_family(ranges + "samples = 4"), many = bar_family(ranges + "samples = 40");
  CHECK(values_of(few.young, 3) == values_of(many.young, 3));
  CHECK(values_of(few.forces, 3) == values_of(many.forces, 3));
  CHECK(values_of(few.young, 3) != values_of(few.young, 2));
  const Case other = bar_family(ranges + "samples = 4\nseed = 1");
  CHECK(values_of(few.young, 3) != values_of(other.young, 3));
  CHECK(values_of(bar_family(ranges + "samples = 4\n[settings]\nseed = 1").young, 3) == values_of(other.young, 3));
}

TEST_CASE("What a family does not vary is shared") {
  CHECK(!bar_family("samples = 4\nload_variation = 0.1").young.varies());
  CHECK(!bar_family("samples = 4\nstiffness_contrast = 2").forces.varies());
  const Case same = bar_family("samples = 4");
  CHECK(same.samples() == 4);
  CHECK_THAT(notes_of(same), mentions("nothing in it varies"));
}

TEST_CASE("Random fields have unit variance and the correlation of their wavelength") {
  constexpr int count = 4000;
  constexpr double here[] = {1, 2, 3}, there[] = {1, 2, 4}, wavelength = 4;
  double mean = 0, variance = 0, correlation = 0;
  for (Index sample = 0; sample < count; ++sample) {
    Random random = detail::sample_random(7, sample);
    const detail::RandomField field(random, wavelength);
    mean += field(here) / count;
    variance += field(here) * field(here) / count;
    correlation += field(here) * field(there) / count;
  }
  CHECK(mean == Approx(0).margin(0.06));
  CHECK(variance == Approx(1).margin(0.08));
  CHECK(correlation == Approx(std::exp(-std::pow(2 * std::numbers::pi / wavelength, 2) / 6)).margin(0.07));
}

}  // namespace fempinn::test
