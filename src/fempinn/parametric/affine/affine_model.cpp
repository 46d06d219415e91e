#include <fempinn/parametric/affine/affine_model.hpp>

#include <fempinn/case/problem/instances.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/parametric/affine/greedy.hpp>
#include <fempinn/parametric/affine/projection.hpp>
#include <fempinn/parametric/outputs.hpp>

namespace fempinn::detail {
namespace {

constexpr const char* affine_group = "basis";

class AffineEvaluator final : public Evaluator {
 public:
  AffineEvaluator(const Problem& problem, const AffineTerms& terms, const ReducedBasis& basis)
      : basis_(basis), outputs_(problem), projection_(problem, terms, basis) {}

  void evaluate(PointRows points, double /*tolerance*/, std::span<double> errors, std::span<double> outputs) override {
    const Index width = std::ssize(outputs) / points.size();
    for (Index row = 0; row < points.size(); ++row) {
      errors[row] = projection_.solve(points[row]);
      outputs_.evaluate(projection_.probe(), projection_.scope(), outputs.subspan(row * width, width));
    }
  }

  void displace(std::span<const double> point, double /*tolerance*/, std::span<double> displacement) override {
    projection_.solve(point);
    DenseVector::Map(displacement.data(), basis_.modes.rows()).noalias() = basis_.modes * projection_.coordinates();
  }

 private:
  const ReducedBasis& basis_;
  Outputs outputs_;
  Projection projection_;
};

class AffineModel final : public ReducedModel {
 public:
  AffineModel(const Problem& problem, AffineTerms terms, ReducedBasis basis)
      : problem_(problem), terms_(std::move(terms)), basis_(std::move(basis)) {}

  Traits traits() const override {
    return {.has_bound = true, .dofs = basis_.modes.rows(), .batch = 512, .difference_step = 1e-4};
  }
  std::unique_ptr<Evaluator> evaluator(bool /*takes_batches*/) const override {
    return std::make_unique<AffineEvaluator>(problem_, terms_, basis_);
  }
  void write(const Hdf5Object& parent) const override { write_basis(parent.add_group(affine_group), basis_); }

 private:
  const Problem& problem_;
  AffineTerms terms_;
  ReducedBasis basis_;
};

}  // namespace

std::unique_ptr<ReducedModel> train_affine_model(const Problem& problem, AffineTerms terms,
                                                 const ReductionContext& context, ReductionReport& report) {
  ReducedBasis basis = build_basis(problem, terms, context, report);
  return std::make_unique<AffineModel>(problem, std::move(terms), std::move(basis));
}

std::unique_ptr<ReducedModel> read_affine_model(const Problem& problem, const Hdf5Object& parent) {
  const Hdf5Object group = parent.member(affine_group);
  std::optional<AffineTerms> terms = affine_terms(problem);
  if (!terms) refuse("{} does not fit the problem, which is not affine", group.place());
  ReducedBasis basis = read_basis(group, *terms, problem.base.mesh);
  return std::make_unique<AffineModel>(problem, std::move(*terms), std::move(basis));
}

}  // namespace fempinn::detail
