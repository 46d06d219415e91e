#include <cmath>

#include <fempinn/parametric/dense_factor.hpp>
#include <fempinn/parametric/sampled/law_part.hpp>
#include <fempinn/parametric/sampled/reduced_loads.hpp>

namespace fempinn::detail {
namespace {

class LawCoordinates final : public CoordinateSolver {
 public:
  LawCoordinates(const Domain& domain, const SampledBasis& basis)
      : domain_(domain),
        basis_(basis),
        scope_(domain.problem.centre()),
        loads_(domain, basis),
        part_(domain, basis.elements),
        modes_(part_.own_modes(basis.modes)),
        stiffness_(basis.size(), basis.size()),
        packed_(packed_size(basis.size())),
        solution_{DenseVector(basis.size()), DenseVector(basis.size() + std::ssize(domain.reaction_dofs))} {}

  Index batch() const override { return 1; }

  std::span<const ReducedSolution> solve(PointRows points, double tolerance) override {
    scope_.set_point(points[0]);
    solution_.unsolved = INFINITY;
    if (loads_.evaluate(scope_, solution_.coordinates, solution_.forces) && part_.load(scope_))
      iterate(std::clamp(unsolved_share * tolerance, rounding_share, unsolved_share));
    solution_.heat = part_.heat();
    if (const ReducedSolution* heat = solution_.heat; heat && std::isfinite(solution_.unsolved))
      solution_.unsolved = std::hypot(solution_.unsolved, domain_.heat->basis.estimate(heat->tail, heat->unsolved));
    return {&solution_, 1};
  }

 private:
  static constexpr int most_iterations = 60;
  static constexpr double unsolved_share = 0.05, rounding_share = 1e-9;

  /// The tangent is kept for as long as each step is under a third of the last.
  void iterate(double goal) {
    auto unknowns = solution_.coordinates.tail(basis_.free());
    unknowns = basis_.start.tail(basis_.free());
    step_ = unknowns;
    double last_size = INFINITY, norm = 0;
    for (int iteration = 0, age = 0; iteration < most_iterations; ++iteration, ++age) {
      find_residual();
      const bool is_finite = residual_.allFinite();
      if (is_finite && age == 0 && !factorise()) return;
      const double size = is_finite ? size_of_step() : INFINITY;
      if (!is_finite || size > 2 * last_size) {
        unknowns -= (step_ /= 2);
        age = -1;
        continue;
      }
      if (iteration > 0 && !(last_size <= 0.1 * norm))
        norm = part_.norm(basis_.weights, std::sqrt(std::max(packed_energy(packed_, solution_.coordinates), 0.0)));
      unknowns += (step_ = next_step_);
      if (iteration > 0 && size <= goal * norm) {
        solution_.unsolved = size > 0 ? size / norm : 0;
        solution_.tail = norm > 0 ? factor_.tail_norm(unknowns, basis_.tail()) / norm : 0;
        return;
      }
      if (size > last_size / 3) age = -1;
      last_size = size;
    }
  }

  void find_residual() {
    nodal_.noalias() = modes_.transpose() * solution_.coordinates;
    part_.evaluate(nodal_);
    residual_ = solution_.forces.head(basis_.size());
    for (Index k = 0; k < basis_.weights.size(); ++k) part_.add_work(k, -basis_.weights[k], modes_, residual_);
  }

  bool factorise() {
    stiffness_.setZero();
    for (Index k = 0; k < basis_.weights.size(); ++k) part_.add_stiffness(k, basis_.weights[k], modes_, stiffness_);
    pack(stiffness_, packed_);
    return factor_.factorise(packed_, basis_.free());
  }

  double size_of_step() {
    next_step_ = residual_.tail(basis_.free());
    factor_.solve(next_step_);
    return std::sqrt(std::max(next_step_.dot(residual_.tail(basis_.free())), 0.0));
  }

  const Domain& domain_;
  const SampledBasis& basis_;
  PointScope scope_;
  ReducedLoads loads_;
  LawPart part_;
  DenseMatrix modes_, stiffness_;
  DenseVector packed_, nodal_, residual_, step_, next_step_;
  DenseFactor<double> factor_;
  ReducedSolution solution_;
};

}  // namespace

std::unique_ptr<CoordinateSolver> law_coordinates(const Domain& domain, const SampledBasis& basis) {
  return std::make_unique<LawCoordinates>(domain, basis);
}

}  // namespace fempinn::detail
