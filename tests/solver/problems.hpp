// Small problems, and their answers by a plain banded solve that shares only the element matrix with the solver.
#pragma once

#include <string>
#include <vector>

#include <support/values.hpp>

#include <fempinn/cpu/backend.hpp>
#include <fempinn/solve/linear_solver.hpp>

namespace fempinn::test {

struct Part {
  Mesh mesh;
  std::vector<std::uint8_t> fixed;
  ElementRule rule;
  double poisson = 0.3;

  /// Holds the axes named in `axes` at the nodes whose coordinate along `axis` is `at`.
  void hold(int axis, double at, const std::string& axes = "xyz");
  /// Moves each node by up to `reach` along each axis.
  void jitter(double reach, Random& random);
  /// Adds a block with a corner at `origin`. It shares the nodes that coincide with the part's.
  void add_block(const std::array<Index, 3>& cells, const std::array<double, 3>& size,
                 const std::array<double, 3>& origin);
  void shuffle_nodes(Random& random);
};

/// A block that is clamped at x = 0.
Part cantilever(const std::array<Index, 3>& cells, const std::array<double, 3>& size);

Values random_moduli(const Part& part, double contrast, Random& random);
Values difference(Values a, const Values& b);

class ExactSolver {
 public:
  ExactSolver(const Part& part, const Values& young);
  Values solve(const Values& forces, const Values& prescribed = {}) const;
  Values product(const Values& u) const;
  /// In the energy norm, relative to that of `exact`.
  double error(const Values& u, const Values& exact) const;

 private:
  std::vector<std::uint8_t> free_;
  std::vector<std::vector<std::pair<Index, double>>> rows_;
  std::vector<Index> firsts_;   ///< The first column of each row of the factor.
  std::vector<Values> factor_;  ///< From there to the diagonal.
};

/// A reference solve and a solver for a part, ready to run.
struct Rig {
  Rig(Part part, const Values& reference_young, detail::ReferenceOptions options, Index batch = 1, int threads = 1);

  /// inv(K0) f for the first sample, in float64.
  Values apply(const Values& forces);
  void load(Index slot, const Values& young, const Values& forces, const Values& prescribed, const Values& start) const;
  Values displacement(Index slot = 0) const;

  Part part;
  Engine engine;
  detail::ReferenceSolve reference;
  detail::LinearSolver solver;
  Program application;
};

}  // namespace fempinn::test
