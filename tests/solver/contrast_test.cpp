// The bound and the solver where the moduli differ so widely that a plain solve in float64 is no reference.
#include <cmath>

#include <support/test.hpp>

#include <fempinn/fem/hex8/element_matrix.hpp>
#include <fempinn/solve/bound/load_paths.hpp>

#include "problems.hpp"

namespace fempinn::test {
namespace {

using LongValues = std::vector<long double>;

/// K u in extended precision. Each element's rigid motion is taken off first, so its rounded matrix gives that no
/// force.
class LongStiffness {
 public:
  LongStiffness(const Part& part, const Values& young) : mesh_(part.mesh), young_(young) {
    for (Index element = 0; element < mesh_.element_count(); ++element) {
      matrices_.push_back(detail::element_stiffness(mesh_, element, part.poisson, part.rule));
    }
  }

  /// Subtracts K u from `forces`, and returns u . K u.
  long double subtract(const LongValues& u, LongValues& forces) const {
    long double energy = 0;
    for (Index element = 0; element < mesh_.element_count(); ++element) {
      const auto nodes = mesh_.nodes_of(element);
      const std::array<long double, 24> v = straining_part(nodes, u);
      for (int row = 0; row < 24; ++row) {
        long double force = 0;
        for (int column = 0; column < 24; ++column) force += matrices_[element][24 * row + column] * v[column];
        forces[3 * nodes[row / 3] + row % 3] -= young_[element] * force;
        energy += young_[element] * force * v[row];
      }
    }
    return energy;
  }

 private:
  std::array<long double, 24> straining_part(std::span<const std::int32_t> nodes, const LongValues& u) const {
    using Vector = detail::Vec3<long double>;
    const auto relative = [&](const auto& field, int corner) {
      Vector value;
      for (int axis = 0; axis < 3; ++axis) {
        value[axis] = static_cast<long double>(field[3 * nodes[corner] + axis]) - field[3 * nodes[0] + axis];
      }
      return value;
    };
    constexpr std::array edges{1, 3, 4};
    const auto frame =
        detail::frame_of<long double>({relative(mesh_.nodes, 1), relative(mesh_.nodes, 3), relative(mesh_.nodes, 4)});
    Vector spin{};
    for (int k = 0; k < 3; ++k) spin += 0.5L / frame.jacobian * cross(frame.normals[k], relative(u, edges[k]));
    std::array<long double, 24> v{};
    for (int k = 0; k < 24; ++k) v[k] = (relative(u, k / 3) - cross(spin, relative(mesh_.nodes, k / 3)))[k % 3];
    return v;
  }

  const Mesh& mesh_;
  Values young_;
  std::vector<detail::ElementMatrix> matrices_;
};

/// Of u, which has its prescribed values, by iterative refinement.
double true_error(const Part& part, const Values& young, const Values& forces, const Values& u) {
  const ExactSolver plain(part, young);
  const LongStiffness stiffness(part, young);
  LongValues solution(u.begin(), u.end()), error(u.size()), unused(u.size());
  for (int pass = 0; pass < 40; ++pass) {
    LongValues residual(forces.begin(), forces.end());
    const long double energy = stiffness.subtract(solution, residual);
    const Values step = plain.solve(Values(residual.begin(), residual.end()));
    for (std::size_t k = 0; k < u.size(); ++k) error[k] = (solution[k] += step[k]) - u[k];
    const long double squared_error = stiffness.subtract(error, unused);
    if (stiffness.subtract(LongValues(step.begin(), step.end()), unused) <= 1e-4 * squared_error + 1e-24 * energy) {
      return std::sqrt(static_cast<double>(squared_error / energy));
    }
  }
  FAIL("the reference did not converge");
  return 0;
}

/// A stiff floor under loose stiff islands, or a stiff block with pores. Single voxels make many hinges.
Values two_phases(const std::array<Index, 3>& cells, bool has_islands, double contrast, Random& random) {
  Values young(cells[0] * cells[1] * cells[2]);
  for (Index element = 0; element < std::ssize(young); ++element) {
    const Index layer = element % cells[2];
    const bool is_stiff = layer < 2 || random.uniform(0, 1) < (has_islands ? (layer > 2 ? 0.2 : 0) : 0.7);
    young[element] = is_stiff ? 1 : 1 / contrast;
  }
  return young;
}

}  // namespace

TEST_CASE("with stiff islands and pores the solver meets any tolerance, and its bound holds") {
  Random random(14);
  for (int trial = 0; trial < 32; ++trial) {
    const std::array<Index, 3> cells{5 + random.below(5), 3 + random.below(2), 5 + random.below(3)};
    Part part = cantilever(cells, {2, 1, 1.5});
    if (trial % 3 == 0) {
      std::fill(part.fixed.begin(), part.fixed.end(), 0);
      for (const int axis : {0, 1, 2}) part.hold(axis, 0, {"xyz"[axis]});
    }
    Values forces(part.fixed.size());
    for (std::size_t k = 0; k < forces.size(); ++k) {
      if (part.mesh.nodes[k / 3 * 3 + 2] == 0) forces[k] = random.uniform(-1, 1);
    }
    if (trial % 5 == 0) part.jitter(0.02, random);
    part.rule.kind = static_cast<ElementKind>(random.below(4));
    const double contrast = std::array{1e3, 1e6, 1e9, 1e12}[trial / 4 % 4];
    const double tolerance = std::array{1e-2, 1e-4, 1e-6, 1e-8}[trial < 16 ? random.below(3) : 3];
    const Values young = two_phases(cells, trial / 2 % 2 == 0, contrast, random);
    const auto method = trial % 2 == 0 ? detail::SolveMethod::direct : detail::SolveMethod::multigrid;
    INFO("trial " << trial << ", contrast " << contrast << ", tolerance " << tolerance);

    Rig rig(part, young, {.method = method, .contrast = contrast, .followed_young = young});
    rig.load(0, young, forces, {}, {});
    rig.solver.reset();
    rig.solver.converge(tolerance);
    const double bound = rig.solver.accuracy()[0].bound;
    CHECK(bound <= tolerance);
    CHECK(true_error(part, young, forces, rig.displacement()) <= bound);
  }
}

TEST_CASE("the bound holds however little the solver has found") {
  Random random(15);
  const std::array<Index, 3> cells{8, 4, 7};
  const Part part = cantilever(cells, {2, 1, 1.5});
  const Values young = two_phases(cells, true, 1e9, random);
  const Values forces = random_values(part.fixed.size(), random);
  // Multigrid that ignores the islands leaves their slow modes untouched for hundreds of iterations.
  Rig rig(part, young, {.method = detail::SolveMethod::multigrid, .contrast = 1e9});
  for (const double patience : {2, 20, 100}) {
    rig.load(0, young, forces, {}, {});
    rig.solver.reset();
    rig.solver.converge(1e-3, patience);
    CHECK(true_error(part, young, forces, rig.displacement()) <= rig.solver.accuracy()[0].bound);
  }
}

TEST_CASE("load paths bound the work of any forces, on rollers and through hinges too") {
  Part part = cantilever({1, 1, 2}, {1, 1, 1});
  SECTION("a clamped block") { part = cantilever({5, 3, 2}, {3, 1, 0.1}); }
  SECTION("a block on rollers") {
    std::fill(part.fixed.begin(), part.fixed.end(), 0);
    for (const int axis : {0, 1, 2}) part.hold(axis, 0, {"xyz"[axis]});
  }
  SECTION("a block that rests on a hinge and a roller") {
    part.add_block({2, 2, 2}, {1, 1, 1}, {1, 1, 0});
    part.hold(0, 2, "y");
  }
  SECTION("a three-hinged arch") {
    part.add_block({1, 1, 2}, {1, 1, 1}, {1, 1, 0});
    part.add_block({1, 1, 2}, {1, 1, 1}, {2, 2, 0});
    for (std::size_t k = 0; k < part.fixed.size(); k += 3) {
      if (part.mesh.nodes[k] == 3 && part.mesh.nodes[k + 1] == 2) std::fill_n(&part.fixed[k], 3, 1);
    }
  }
  Random random(16);
  Engine engine(detail::cpu_backend({.threads = 1}));
  detail::LoadPaths paths(Body(engine, part.mesh, part.rule, {&part.poisson, 1}), part.fixed, 1);
  paths.route(random_moduli(part, 100, random));
  for (int trial = 0; trial < 10; ++trial) {
    const Values young = random_moduli(part, 100, random);
    const ExactSolver exact(part, young);
    // The forces of the softest modes come closest to the bound.
    Values forces = random_values(part.fixed.size(), random);
    for (int pass = 0; pass < trial % 3; ++pass) forces = exact.solve(forces);
    const double norm = std::sqrt(dot(forces, exact.solve(forces)));
    CHECK(paths.bound(forces, young) >= norm);
    CHECK(paths.bound(forces, young) < 1e4 * norm);
  }
}

}  // namespace fempinn::test
