#include <fempinn/parametric/sampled/sampled_model.hpp>

#include <cmath>

#include <fempinn/parametric/outputs.hpp>
#include <fempinn/parametric/sampled/output_patch.hpp>

namespace fempinn::detail {
namespace {

/// Enough points to keep the slots of Newton's method full.
constexpr Index sampled_batch = 512;

class SampledEvaluator final : public Evaluator {
 public:
  SampledEvaluator(const Domain& domain, const SampledBasis& basis, bool takes_batches)
      : domain_(domain),
        basis_(basis),
        scope_(domain.problem.centre()),
        solver_(coordinate_solver(domain, basis, takes_batches)),
        patch_(domain, basis),
        outputs_(domain.problem) {
    if (domain.heat) heat_patch_.emplace(domain.heat->domain, domain.heat->basis);
  }

  void evaluate(PointRows points, double tolerance, std::span<double> errors, std::span<double> outputs) override {
    const Index width = std::ssize(outputs) / points.size();
    for (Index row = 0; row < points.size();) {
      const PointRows batch = points.part(row, std::min(solver_->batch(), points.size() - row));
      for (const ReducedSolution& solution : solver_->solve(batch, tolerance)) {
        errors[row] = basis_.estimate(solution.tail, solution.unsolved);
        if (std::isfinite(errors[row])) {
          scope_.set_point(points[row]);
          outputs_.follow_shape(scope_);
          const SampleResult heat = heat_patch_ ? heat_patch_->recover(scope_, *solution.heat) : SampleResult();
          outputs_.evaluate(patch_.recover(scope_, solution), scope_, outputs.subspan(row * width, width),
                            heat_patch_ ? &heat : nullptr);
        }
        ++row;
      }
    }
  }

  void displace(std::span<const double> point, double tolerance, std::span<double> displacement) override {
    const ReducedSolution& solution = solver_->solve(PointRows::one(point), tolerance)[0];
    DenseVector::Map(displacement.data(), basis_.modes.rows()).noalias() =
        domain_.units.displacement * basis_.modes * solution.coordinates;
  }

 private:
  const Domain& domain_;
  const SampledBasis& basis_;
  PointScope scope_;
  std::unique_ptr<CoordinateSolver> solver_;
  OutputPatch patch_;
  std::optional<OutputPatch> heat_patch_;
  Outputs outputs_;
};

class SampledModel final : public ReducedModel {
 public:
  SampledModel(std::unique_ptr<const Domain> domain, SampledBasis basis)
      : domain_(std::move(domain)), basis_(std::move(basis)) {}

  /// A difference of sums in float32 needs the longer step.
  Traits traits() const override {
    return {.has_bound = false,
            .dofs = basis_.modes.rows(),
            .batch = sampled_batch,
            .difference_step = domain_->is_large() ? 4e-3 : 1e-4};
  }
  std::unique_ptr<Evaluator> evaluator(bool takes_batches) const override {
    return std::make_unique<SampledEvaluator>(*domain_, basis_, takes_batches);
  }
  void write(const Hdf5Object& parent) const override {
    const Hdf5Object group = parent.add_group(sampled_group);
    write_sampled_basis(group, basis_);
    if (domain_->heat) write_sampled_basis(group.add_group("heat"), domain_->heat->basis);
  }

 private:
  std::unique_ptr<const Domain> domain_;
  SampledBasis basis_;
};

}  // namespace

std::unique_ptr<CoordinateSolver> coordinate_solver(const Domain& domain, const SampledBasis& basis,
                                                    bool takes_batches) {
  if (domain.has_host_laws) return law_coordinates(domain, basis);
  return domain.is_linear() ? linear_coordinates(domain, basis)
                            : newton_coordinates(domain, basis, takes_batches ? sampled_batch : 1);
}

std::unique_ptr<ReducedModel> sampled_model(std::unique_ptr<const Domain> domain, SampledBasis basis) {
  return std::make_unique<SampledModel>(std::move(domain), std::move(basis));
}

std::unique_ptr<ReducedModel> read_sampled_model(const Problem& problem, const Hdf5Object& parent) {
  auto domain = std::make_unique<Domain>(problem);
  if (problem.heat) {
    const auto heat = std::make_shared<HeatModel>(problem);
    heat->basis = read_sampled_basis(parent.member(sampled_group).member("heat"), heat->domain);
    domain->heat = heat;
  }
  SampledBasis basis = read_sampled_basis(parent.member(sampled_group), *domain);
  return sampled_model(std::move(domain), std::move(basis));
}

}  // namespace fempinn::detail
