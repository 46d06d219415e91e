#include <fempinn/parametric/reduced_model.hpp>

#include <fempinn/api/checks.hpp>
#include <fempinn/case/problem/instances.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/parametric/affine/affine_model.hpp>
#include <fempinn/parametric/sampled/sampled_model.hpp>
#include <fempinn/parametric/sampled/training/training.hpp>

namespace fempinn::detail {

void refuse_to_reduce(const std::string& cause) {
  refuse(
      "{}, so no reduced model can be made of this problem. `fempinn solve PROBLEM --points POINTS.csv` solves it at "
      "any points",
      cause);
}

std::unique_ptr<ReducedModel> train_reduced_model(const Problem& problem, const Observer& observer,
                                                  ReductionReport& report) {
  // Two supports may agree at the centre of the ranges, and nowhere else.
  Random random(problem.base.settings.seed);
  check_for_solving(case_within_ranges(problem, uniform_point(problem, random)), observer);
  std::optional<AffineTerms> terms = affine_terms(problem);
  if (terms && has_positive_stiffness(problem, *terms)) {
    return train_affine_model(problem, std::move(*terms), observer, report);
  }
  return train_sampled_model(problem, observer, report);
}

std::unique_ptr<ReducedModel> read_reduced_model(const Problem& problem, const Hdf5Object& parent) {
  return parent.has_member(sampled_group) ? read_sampled_model(problem, parent) : read_affine_model(problem, parent);
}

}  // namespace fempinn::detail
