// What the commands tell their caller, while they work and when they end. The library itself prints nothing.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <fempinn/autodiff/memory_plan.hpp>
#include <fempinn/case/results.hpp>
#include <fempinn/core/error.hpp>

namespace fempinn {

struct PlanReport {
  std::string device;  ///< "cpu" or "cuda".
  std::string device_description;
  Settings settings;  ///< With the defaults filled in.
  Index parameters = 0;
  MemoryPlan memory;
  /// Training and the predictions after it each have an arena, in turn. A lent one must hold this, the larger.
  std::size_t largest_arena_bytes = 0;
  std::size_t budget_bytes = 0;
  /// Bounds the process's peak resident memory, set-up included; for "cuda", the device's.
  std::size_t predicted_peak_bytes = 0;
  std::size_t predicted_host_bytes = 0;  ///< For "cuda": the same for the host.
  int batch_parts = 1;                   ///< Gradients are accumulated over so many parts of a batch.
  bool streams_samples = false;
  int ranks = 1;            ///< The processes that share each batch. The memory is that of one.
  Index resumed_steps = 0;  ///< The steps that the checkpoint holds, in a run that resumes.
  /// What the planner chose, and which figures are estimates, a line each.
  std::vector<std::string> notes;
};

struct Progress {
  Index step;  ///< Done so far.
  double fraction;
  double seconds;
  double seconds_left;
  double learning_rate;
  HistoryRow latest;
};

struct Observer {
  std::function<void(const std::string& line)> warning;
  /// Once, before the arena is allocated.
  std::function<void(const PlanReport& plan)> planned;
  /// After every training step. Returning false ends training there; the results are still written.
  std::function<bool(const Progress& progress)> progress;
  /// After each batch of samples that is written.
  std::function<void(Index done, Index total)> sample_done;
  /// Asked at every step, between the phases of set-up, and at each iteration of a solve or a prediction. If it returns
  /// true, a run that keeps checkpoints saves one, and the call fails with Failure::stopped.
  std::function<bool()> stop_requested;
  /// Once the state after so many steps is safe on the disk.
  std::function<void(Index steps)> checkpoint_saved;
  /// How a command understood its case, or that it kept an earlier file. Without it, such lines go to `warning`.
  std::function<void(const std::string& line)> note;

  void warn(const std::string& line) const {
    if (warning) warning(line);
  }
  void tell(const std::string& line) const { note ? note(line) : warn(line); }
};

/// A row of the table that ends an `energy` run: means over the samples written.
struct MethodFigures {
  std::string method;  ///< "network", "network off", "solve".
  double error_bound;
  double seconds_per_sample;
  bool is_estimate = false;  ///< At large deformation the figure bounds nothing.
};

/// What an `inverse` run found.
struct InverseFigures {
  /// By sample: the root mean square of what the moduli leave unexplained, over that of the measurements. It is NaN for
  /// a sample that has none.
  std::vector<double> noise;
  double regularization;  ///< The weight that the last stage used.
  double least_young, largest_young;
  /// The ratio that was fitted. Absent where the case's ratios differ by element, and so are taken as known.
  std::optional<double> poisson;
  bool is_uniform = false;  ///< Whether one modulus explains the measurements, so that no field was fitted.
  double least_uncertainty = 0, largest_uncertainty = 0;  ///< The range of the model's array "young_uncertainty".
};

/// A figure of a node or an element, with its place.
struct Finding {
  double value = 0;
  Index sample = 0;
  std::int64_t id = 0;               ///< The node's or the element's id in the source.
  std::array<double, 3> position{};  ///< In the undeformed mesh.
};

/// What stands out in all the samples that were written.
struct Findings {
  /// The largest estimate, which is no bound, of the mesh's own relative error in the energy norm.
  std::optional<double> discretization_estimate;
  std::optional<Finding> max_displacement, max_von_mises;  ///< At nodes.
  /// The worst element, if any is badly shaped. The value is its scaled Jacobian, which is 1 for a brick.
  std::optional<Finding> distorted_element;
  /// An element at max_von_mises, if that stands alone. The value is the stress around it, as a share of the peak.
  std::optional<Finding> lone_peak;
  std::optional<Finding> min_temperature, max_temperature;
};

/// The total force that one support exerts on the body in the first sample that was written. For a
/// scalar, the first value is the heat that enters there.
struct SupportReaction {
  std::string name;
  std::array<double, 3> force{};
};

/// A sample that has no solution, or none within the tolerance.
struct FailedSample {
  Index sample;
  std::string cause;
};

struct RunReport {
  PlanReport plan;
  Index steps = 0;
  double step_ms = 0;  ///< The median.
  double loss = 0;     ///< The last.
  double training_seconds = 0;
  Index samples_written = 0;
  bool samples_were_held_out = false;
  /// `equilibrium`: the norm of the force residual over that of the applied forces, as a mean over those samples.
  std::optional<double> residual;
  std::vector<MethodFigures> methods;
  std::optional<InverseFigures> inverse;
  std::string output;  ///< The results file, if the command wrote one itself.
  Findings findings;
  std::vector<SupportReaction> reactions;
  std::vector<FailedSample> failed_samples;
};

/// How Newton's method went.
struct NewtonReport {
  double residual = 0;        ///< The largest relative residual.
  double error_estimate = 0;  ///< The largest.
  int load_steps = 0;         ///< The most that a sample took.
  double mean_iterations = 0;
  double mean_linear_iterations = 0;  ///< The conjugate-gradient iterations of a sample, in all its Newton steps.
};

/// What `solve` and `predict` report. The largest figures are those over all samples.
struct SolveReport {
  std::string device;
  Index samples = 0;
  Index unknowns = 0;
  int iterations = 0;                 ///< The most that a sample took.
  std::optional<double> error_bound;  ///< The largest.
  std::optional<double> residual;     ///< As RunReport::residual, for a prediction in `equilibrium`.
  double seconds = 0;
  std::size_t arena_bytes = 0;
  /// The sums of the first sample's loads and of its reactions.
  std::array<double, 3> total_load{};
  std::array<double, 3> total_reaction{};
  /// Present at large deformation, and under a law that is not linear. `iterations` are then Newton's.
  std::optional<NewtonReport> newton;
  std::string output;  ///< As in RunReport.
  Findings findings;
  std::vector<SupportReaction> reactions;
  std::vector<FailedSample> failed_samples;
};

/// What a command throws at its end if some samples have failed. The others have gone to its results. `Report` is a
/// SolveReport or a RunReport.
template <class Report>
class SamplesFailed : public Error {
 public:
  SamplesFailed(const std::string& message, Report report)
      : Error(Failure::computation, message), report_(std::make_shared<const Report>(std::move(report))) {}
  const Report& report() const { return *report_; }

 private:
  std::shared_ptr<const Report> report_;
};

}  // namespace fempinn
