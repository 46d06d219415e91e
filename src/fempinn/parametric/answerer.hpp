#pragma once

#include <fempinn/parametric/outputs.hpp>
#include <fempinn/parametric/point_solver.hpp>
#include <fempinn/parametric/reduced/projection.hpp>

namespace fempinn::detail {

/// Answers points from a reduced basis where it has one that meets the tolerance, and otherwise by the solver.
class Answerer {
 public:
  /// The problem is borrowed.
  explicit Answerer(const Problem& problem) : problem_(problem) {}

  void adopt(AffineTerms terms, ReducedBasis basis);
  const Problem& problem() const { return problem_; }
  /// It is null until one is adopted.
  const ReducedBasis* basis() const { return reduced_ ? &reduced_->basis : nullptr; }

  Answers answer(PointRows points, const Observer& observer, ResultsFile* fields = nullptr);
  /// The error bound, or nothing if the point is one for the solver. It allocates only on its first call.
  std::optional<double> project(std::span<const double> point, std::span<double> outputs);
  /// [P, outputs, chosen]: the derivatives with respect to the chosen parameters.
  std::vector<double> derivatives(PointRows points, std::span<const Index> chosen, const Observer& observer);

 private:
  struct Reduced {
    Reduced(const Problem& problem, AffineTerms own_terms, ReducedBasis own_basis);

    AffineTerms terms;
    ReducedBasis basis;
    Outputs outputs;
    Projection projection;
  };

  bool accepts(std::span<const double> point, double bound) const;
  /// Projects every point. Those that are not accepted are marked as solved.
  Answers project_all(PointRows points, const Observer& observer) const;

  const Problem& problem_;
  std::unique_ptr<Reduced> reduced_;
};

}  // namespace fempinn::detail
