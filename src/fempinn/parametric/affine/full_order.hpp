#pragma once

#include <memory>
#include <optional>

#include <fempinn/case/scaled_case.hpp>
#include <fempinn/io/checkpoint/solve_journal.hpp>
#include <fempinn/parametric/affine/basis.hpp>
#include <fempinn/solve/budget.hpp>
#include <fempinn/solve/linear_solver.hpp>
#include <fempinn/solve/results/constrained_reactions.hpp>
#include <fempinn/train/mapping/solved_case.hpp>

namespace fempinn::detail {

/// The terms of an affine problem on the mesh that is solved, and the finite-element operations on them. Vectors are
/// in the problem's own units. The reference body is the problem at the centre of its ranges.
class FullOrder {
 public:
  /// Both are borrowed.
  FullOrder(const Problem& problem, const AffineTerms& terms);

  /// Plans a solver that fits the budget beside `host_bytes`.
  MemoryPlan plan(const std::shared_ptr<Backend>& backend, const MemoryBudget& budget, std::size_t host_bytes);
  /// Allocates the solver's memory, and factorises the reference body.
  void prepare();
  /// The journal is borrowed, and must be set before any solve.
  void keep_solves_in(SolveJournal& journal) { journal_ = &journal; }

  SolvedCase& solved() { return solved_; }
  Index size() const { return free_.size(); }
  Index unknowns() const { return std::ranges::count(scaled_.elimination()->free(), 1); }
  /// 0 at supports and at nodes that nothing uses, and 1 elsewhere.
  const DenseVector& free() const { return free_; }
  const DenseMatrix& moduli() const { return moduli_; }  ///< [E, Q]
  const DenseMatrix& loads() const { return loads_; }    ///< [3 N, J]
  const DenseMatrix& lifts() const { return lifts_; }
  const DenseVector& reference() const { return reference_; }  ///< [Q]

  /// The stiffness for these moduli [E], times a displacement.
  DenseVector product(const DenseVector& young, const DenseVector& displacement);
  /// The same for one term of the stiffness.
  DenseVector term_product(Index term, const DenseVector& displacement);
  /// What the supports take of some forces that are out of balance.
  DenseVector reactions(DenseVector forces) const;
  /// [E, width, 6]: each element's stress at its nodes.
  std::vector<double> corner_stresses(const DenseVector& young, const DenseVector& displacement);

  struct Solution {
    DenseVector displacement;
    double error;  ///< Bounds the energy norm of its error, whether or not the tolerance was reached.
  };
  Solution solve(const DenseVector& young, const DenseVector& forces, const DenseVector& prescribed, double tolerance);
  Solution solve_at(std::span<const double> point, double tolerance);

 private:
  struct Stack {
    Stack(const ScaledCase& problem, const std::shared_ptr<Backend>& backend, const ReferenceOptions& options);

    Engine engine;
    ReferenceSolve reference;
    LinearSolver solver;
  };

  void read_moduli();
  void upload(const DenseVector& young, const DenseVector& displacement);

  const Problem& problem_;
  const AffineTerms& terms_;
  std::vector<double> centre_;
  Case term_case_;  ///< It has a sample for each load and lift.
  SolvedCase solved_;
  ScaledCase scaled_;
  std::optional<ConstrainedReactions> reactions_;
  DenseVector free_, reference_;
  DenseMatrix moduli_, loads_, lifts_;
  std::optional<Stack> stack_;
  SolveJournal* journal_ = nullptr;
};

}  // namespace fempinn::detail
