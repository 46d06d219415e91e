#include <cmath>

#include <fempinn/parametric/dense_factor.hpp>
#include <fempinn/parametric/sampled/coordinate_solver.hpp>
#include <fempinn/parametric/sampled/reduced_loads.hpp>

namespace fempinn::detail {
namespace {

class LinearCoordinates final : public CoordinateSolver {
 public:
  LinearCoordinates(const Domain& domain, const SampledBasis& basis)
      : basis_(basis),
        scope_(domain.problem.centre()),
        loads_(domain, basis),
        coefficients_(basis.stiffness, stiffness_gauges(domain, basis.stiffness.sites)),
        solution_{DenseVector(basis.size()), DenseVector(basis.size() + std::ssize(domain.reaction_dofs))} {}

  Index batch() const override { return 1; }

  std::span<const ReducedSolution> solve(PointRows points, double /*tolerance*/) override {
    scope_.set_point(points[0]);
    solution_.unsolved = project() ? 0 : INFINITY;
    return {&solution_, 1};
  }

 private:
  bool project() {
    DenseVector& coordinates = solution_.coordinates;
    if (!loads_.evaluate(scope_, coordinates, solution_.forces) || !coefficients_.evaluate(scope_)) return false;
    packed_.noalias() = basis_.stiffness_terms * coefficients_.values();
    const Index lifts = basis_.lifts(), free = basis_.free();
    if (!factor_.factorise(packed_, free)) return false;
    auto unknowns = coordinates.tail(free);
    unknowns = solution_.forces.segment(lifts, free);
    for (Index k = 0; k < lifts; ++k) {
      unknowns -= coordinates[k] * packed_.segment(packed_.size() - packed_size(basis_.size() - k - 1) - free, free);
    }
    factor_.solve(unknowns);
    const double tail = factor_.tail_norm(unknowns, basis_.tail());
    solution_.tail = tail > 0 ? tail / std::sqrt(std::max(packed_energy(packed_, coordinates), tail * tail)) : 0;
    return coordinates.allFinite();
  }

  const SampledBasis& basis_;
  PointScope scope_;
  ReducedLoads loads_;
  Interpolation coefficients_;
  DenseVector packed_;
  DenseFactor<double> factor_;
  ReducedSolution solution_;
};

}  // namespace

std::unique_ptr<CoordinateSolver> linear_coordinates(const Domain& domain, const SampledBasis& basis) {
  return std::make_unique<LinearCoordinates>(domain, basis);
}

}  // namespace fempinn::detail
