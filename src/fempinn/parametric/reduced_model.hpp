// What the two kinds of reduced model have in common. affine/ has the one with a bound, and sampled/ the other.
#pragma once

#include <memory>

#include <fempinn/core/ranks.hpp>
#include <fempinn/io/checkpoint/solve_journal.hpp>
#include <fempinn/io/hdf5/hdf5.hpp>
#include <fempinn/parametric/model.hpp>
#include <fempinn/parametric/points.hpp>

namespace fempinn::detail {

/// Answers points on one thread. It allocates only on its first call.
class Evaluator {
 public:
  virtual ~Evaluator() = default;

  /// Fills `errors` [P] and `outputs` [P, outputs]. A point that it cannot answer has an infinite error. A model that
  /// iterates does so until it is well within the tolerance; at 0 it goes on to rounding, and at infinity it takes no
  /// step.
  virtual void evaluate(PointRows points, double tolerance, std::span<double> errors, std::span<double> outputs) = 0;
  /// Fills in the displacement of the mesh that is solved.
  virtual void displace(std::span<const double> point, double tolerance, std::span<double> displacement) = 0;
};

class ReducedModel {
 public:
  struct Traits {
    bool has_bound;          ///< If not, its errors are estimates, which mean nothing outside the ranges.
    Index dofs;              ///< The number of dofs of the mesh that is solved.
    Index batch;             ///< The most points that an evaluator is best given at once.
    double difference_step;  ///< The step of a central difference, as a share of a range.
  };

  virtual ~ReducedModel() = default;

  virtual Traits traits() const = 0;
  /// Makes an evaluator for single points or for batches, which borrows the model.
  virtual std::unique_ptr<Evaluator> evaluator(bool takes_batches) const = 0;
  /// Writes the model to a new group in `parent`.
  virtual void write(const Hdf5Object& parent) const = 0;
};

/// A basis has at most so many modes, unless the settings say otherwise.
inline constexpr Index usual_most_modes = 400;

/// Refuses to make a reduced model, for a cause that starts with its place.
[[noreturn]] void refuse_to_reduce(const std::string& cause);
[[noreturn]] void refuse_free_body(const Problem& problem);

/// What a reduced model's training needs apart from its problem.
struct ReductionContext {
  const Observer& observer;
  double tolerance;
  SolveJournal& journal;
  Ranks& ranks;
};

struct ReductionPlan {
  MemoryPlan memory;
  Index most_modes;
  std::size_t scratch_bytes = 0;  ///< What the dense matrices of one stage of a sampled model's training may take.
};

// All of these borrow the problem, whose element has been chosen.

PlanReport plan_reduced_model(const Problem& problem, const Observer& observer);
/// Every rank makes this call, and all but rank 0 get null. It fills in the report, but for the figures of a
/// prediction.
std::unique_ptr<ReducedModel> train_reduced_model(const Problem& problem, const ReductionContext& context,
                                                  ReductionReport& report);
std::unique_ptr<ReducedModel> read_reduced_model(const Problem& problem, const Hdf5Object& parent);

}  // namespace fempinn::detail
