#pragma once

#include <fempinn/parametric/point_solver.hpp>
#include <fempinn/parametric/reduced_model.hpp>

namespace fempinn::detail {

/// Answers points from a reduced model where it has one that meets the tolerance, and otherwise by the solver.
class Answerer {
 public:
  /// The problem is borrowed.
  explicit Answerer(const Problem& problem) : problem_(problem) {}

  void adopt(std::unique_ptr<ReducedModel> model);
  const Problem& problem() const { return problem_; }
  /// The model is null until one is adopted.
  const ReducedModel* model() const { return model_.get(); }
  bool errors_are_estimates() const;

  Answers answer(PointRows points, const Observer& observer, ResultsFile* fields = nullptr);
  /// The same, with the model's iterations taken so far that its outputs vary smoothly, as a fit needs.
  Answers answer_smoothly(PointRows points, const Observer& observer);
  /// The solver's answers, whether there is a model or not.
  Answers solve(PointRows points, const Observer& observer);
  /// The model's own answers. Those that it would leave to the solver are marked as solved.
  Answers reduce(PointRows points, const Observer& observer) { return reduce(points, tolerance(), observer); }
  /// Answers one point and returns its error, or nothing if it needs the solver. It allocates only on its first call.
  std::optional<double> reduce(std::span<const double> point, std::span<double> outputs);
  /// [P, outputs, chosen]: the derivatives with respect to the chosen parameters.
  std::vector<double> derivatives(PointRows points, std::span<const Index> chosen, const Observer& observer);

 private:
  double tolerance() const { return problem_.base.settings.tolerance.value_or(0); }
  bool accepts(std::span<const double> point, double error) const;
  Evaluator& single();
  Answers reduce(PointRows points, double iteration_tolerance, const Observer& observer);
  Answers completed(Answers answers, PointRows points, const Observer& observer, ResultsFile* fields);

  const Problem& problem_;
  std::unique_ptr<ReducedModel> model_;
  std::unique_ptr<Evaluator> single_;
  std::vector<std::unique_ptr<Evaluator>> batched_;  ///< One for each thread.
};

}  // namespace fempinn::detail
