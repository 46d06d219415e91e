// Adds a material from outside the library, and stretches a cube of it to three times its length.
//
//     mooney_rivlin [--cells 2] [--device auto]
//
// It prints the Cauchy stress beside the closed form, and fails if the two differ.
#include <cmath>
#include <cstdio>

#include <fempinn/fempinn.hpp>

#include "command_line.hpp"

namespace {

using namespace fempinn;

/// W = c1 (I1 - 3 - 2 ln J) + c2 (I2 - 3 - 4 ln J) + (lambda/2 - 2 c2) (ln J)^2, where mu = 2 (c1 + c2).
struct MooneyRivlin {
  static constexpr const char* name = "mooney-rivlin";
  double second_share;  ///< c2 / (c1 + c2)

  template <class Real>
  Real energy(const Invariants<Real>& c, const Real& lambda, const Real& mu) const {
    const Real c1 = (1 - second_share) / 2 * mu, c2 = second_share / 2 * mu;
    return c1 * (c.i1 - 2 * c.log_j) + c2 * (c.i2 - 4 * c.log_j) + (lambda / 2 - 2 * c2) * c.log_j * c.log_j;
  }
};

constexpr double young = 2e6, poisson = 0.45;
constexpr MooneyRivlin rubber{0.2};

/// A unit cube on rollers at its three low faces, whose high face is pulled along x.
Case stretched_cube(Index cells, double stretch) {
  Case cube{.name = "the cube", .mesh = block_mesh({cells, cells, cells}, {1, 1, 1})};
  cube.young = SampleField(std::vector<double>(cube.mesh.element_count(), young));
  cube.poisson.assign(cube.mesh.element_count(), poisson);
  cube.material = rubber;
  std::vector<double> prescribed;
  for (std::size_t k = 0; k < cube.mesh.nodes.size(); ++k) {
    const bool is_pulled = k % 3 == 0 && cube.mesh.nodes[k] > 1 - 1e-9;
    cube.fixed.push_back(is_pulled || cube.mesh.nodes[k] == 0 ? 1 : 0);
    prescribed.push_back(is_pulled ? stretch - 1 : 0);
  }
  cube.prescribed = SampleField(prescribed);
  return cube;
}

/// The Cauchy stress along the first of three principal stretches, by hand.
double principal_stress(double a, double b, double c) {
  const double mu = young / (2 + 2 * poisson), lambda = 2 * mu * poisson / (1 - 2 * poisson), j = a * b * c;
  const double c1 = (1 - rubber.second_share) * mu / 2, c2 = rubber.second_share * mu / 2;
  return (2 * c1 * (a * a - 1) + 2 * c2 * (a * a * (b * b + c * c) - 2) + (lambda - 4 * c2) * std::log(j)) / j;
}

/// With the sides drawn in until they carry no stress.
double uniaxial_stress(double stretch) {
  double low = 0.1, high = 2;
  for (int halving = 0; halving < 60; ++halving) {
    const double side = (low + high) / 2;
    (principal_stress(side, side, stretch) > 0 ? high : low) = side;
  }
  return principal_stress(stretch, low, low);
}

struct FirstStress final : ResultSink {
  void add_sample(const SampleResult& result) override { value = result.stress[0]; }
  double value = 0;
};

int stretch_cube(int argc, char** argv) {
  const example::CommandLine line(argc, argv, {{"--cells", "2"}});
  std::printf("%8s %14s %14s %18s\n", "stretch", "stress (Pa)", "closed form", "Newton iterations");
  int failures = 0;
  for (const double stretch : {0.6, 1.5, 3.0}) {
    Case cube = stretched_cube(line.count("--cells"), stretch);
    cube.settings = line.settings;
    FirstStress stress;
    const SolveReport report = solve(cube, stress);
    const double exact = uniaxial_stress(stretch);
    std::printf("%8.1f %14.1f %14.1f %18d\n", stretch, stress.value, exact, report.iterations);
    if (!(std::abs(stress.value / exact - 1) < 1e-6)) ++failures;
  }
  return failures == 0 ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) { return example::guarded(stretch_cube, argc, argv); }
