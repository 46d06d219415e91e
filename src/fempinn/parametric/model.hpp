// A problem with named parameters and outputs, and the reduced model that answers it. See docs/how-to/parameters.md.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <fempinn/case/parameter.hpp>
#include <fempinn/case/problem/problem_text.hpp>
#include <fempinn/case/report.hpp>
#include <fempinn/core/ranks.hpp>
#include <fempinn/io/read_options.hpp>

namespace fempinn {

/// What training has made. The times are for one point.
struct ReductionReport {
  std::string device;
  Index unknowns = 0;
  Index modes = 0;
  double tolerance = 0;
  bool errors_are_estimates = false;
  double error = 0;         ///< The largest bound at the last fresh points, or the largest estimate that was accepted.
  double solved_share = 0;  ///< The share of those points that the solver would have to answer.
  double training_seconds = 0;
  double predict_seconds = 0;
  double solve_seconds = 0;  ///< To the same tolerance, without the set-up that points can share.
  /// The points after which training has paid for itself beside the solver. It is absent if it never will.
  std::optional<double> break_even_samples;
  std::size_t predicted_peak_bytes = 0;
};

/// The answers at P points. One that has no solution has NaN for its outputs and its error.
struct Answers {
  std::vector<double> outputs;       ///< [P, outputs]
  std::vector<double> errors;        ///< [P]: the error bound or estimate.
  std::vector<std::uint8_t> solved;  ///< [P]: 1 where the solver gave the answer.
  std::vector<FailedSample> failed_samples;
};

/// What has been done with a table of points.
struct TableReport {
  Index points = 0;
  Index solved_points = 0;
  double largest_error = 0;
  bool errors_are_estimates = false;
  double seconds = 0;
  struct OutputRange {
    std::string name;
    double least, largest;
  };
  std::vector<OutputRange> outputs;
  std::vector<FailedSample> failed_samples;
};

struct Calibration {
  struct Fit {
    std::string name;
    double value;
    std::optional<double> standard_error;  ///< Absent if the measurements do not determine the parameter.
  };
  std::vector<Fit> parameters;
  Index measurements = 0;
  /// The root mean square of what the fit leaves, with each output relative to its measurements' own.
  double residual = 0;
};

/// What a file holds, as far as ParametricModel is concerned.
enum class ParametricFile { none, outputs_alone, parameters, trained };
ParametricFile kind_of_parametric_file(const std::filesystem::path& path, const ReadOptions& options = {});

/// Until it is trained, and wherever its basis misses the tolerance, it answers by finite elements. A point is one
/// value for each parameter, in their order. One thread may use it at a time.
class ParametricModel {
 public:
  /// From a problem file (.toml), or from what `write` or `fempinn run` has written.
  explicit ParametricModel(const std::filesystem::path& path, const ReadOptions& options = {});
  explicit ParametricModel(ProblemText problem);
  ParametricModel(ParametricModel&&) noexcept;
  ParametricModel& operator=(ParametricModel&&) noexcept;
  ~ParametricModel();

  std::span<const Parameter> parameters() const;
  std::vector<std::string> output_names() const;
  const Mesh& mesh() const;
  const Settings& settings() const;
  /// Errors are estimated, and not bounded, at large deformation and by the model of a problem that is not affine.
  bool errors_are_estimates() const;
  /// How the problem file was understood, a line each.
  const std::vector<std::string>& notes() const;
  /// As Settings::set. It refuses to change the elements of a trained model.
  void set(std::string_view name, std::string_view value);

  /// From now on every rank calls `train` and `predict_table`, and rank 0 gets the reports. They are borrowed.
  void share_among(Ranks& ranks);

  /// What `train` will need.
  PlanReport plan(const Observer& observer = {});
  /// Builds the basis, for the setting `tolerance`, which is 1% by default. With an `output` it also writes the model,
  /// and until then keeps its solves beside it, for the next call to go on from.
  ReductionReport train(const std::filesystem::path& output = {}, const Observer& observer = {});
  /// The file holds all that the model needs.
  void write(const std::filesystem::path& output, const Observer& observer = {}) const;

  /// Answers points [P, parameters], on all threads. With a file for `fields`, it writes their fields there too.
  Answers predict(std::span<const double> points, const Observer& observer = {},
                  const std::filesystem::path& fields = {});
  /// Answers one point, and returns its error bound or estimate. After the first call it allocates only if the solver
  /// steps in.
  double predict_point(std::span<const double> point, std::span<double> outputs);
  /// [P, outputs, parameters]: the derivatives of the outputs, by central differences over 1e-4 of each range, or 4e-3
  /// in a reduced model at large deformation.
  std::vector<double> derivatives(std::span<const double> points, const Observer& observer = {});

  /// From a table of points (.csv) to a table of answers, or to a results file if `output` ends in .h5. A problem that
  /// has no parameter needs no table.
  TableReport predict_table(const std::filesystem::path& points, const std::filesystem::path& output,
                            const Observer& observer = {});
  /// Fits the parameters that have no column in a table of experiments to the outputs that were measured in them.
  /// Each output first counts relative to the root mean square of its measurements, and then as the noise in the misses
  /// suggests. A parameter has no standard error if that would be over a quarter of its range, or if another start
  /// ends at a different value that fits as well.
  Calibration calibrate(const std::filesystem::path& measured, const Observer& observer = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fempinn
