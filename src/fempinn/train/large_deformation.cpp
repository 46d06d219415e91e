#include <fempinn/train/large_deformation.hpp>

#include <iterator>

#include <fmt/format.h>  // Clang cannot link with the copy of format_to that GCC compiled into libfmt.

#include <fempinn/autodiff/elementwise.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/train/newton_samples.hpp>
#include <fempinn/train/rotating_stages.hpp>
#include <fempinn/train/solver_batch.hpp>
#include <fempinn/train/staged_prediction.hpp>

namespace fempinn::detail {
namespace {

/// Of the solve that takes the place of a prediction that inverts an element.
constexpr double stand_in_error = 1e-3;

class LargeDeformationPrediction final : public StagedPrediction {
 public:
  explicit LargeDeformationPrediction(const Site& site)
      : StagedPrediction(site, 1),
        reference_(site),
        solid_(reference_.body(), *site.problem.material),
        follower_(reference_.body(), reference_.scaled().pressed_faces()),
        newton_(solid_, follower_, reference_.solve()),
        samples_(reference_.scaled(), newton_) {
    site.engine.reserve_host(NewtonSamples::host_bytes(site.problem));
    warning_.reserve(256);
    if (!site.model.settings.stages) return;
    linear_.emplace(site, reference_);
    stages_.emplace(site, reference_, *linear_, solid_, follower_);
    const Linearisation& system = newton_.linearisation();
    record(site, system.samples(), [&](Loading loading, Networks networks) {
      if (follower_) loading.pressure = cast(loading.young.tape().read(system.pressure()), loading.young.dtype());
      return (*stages_)(loading, networks);
    });
  }

 private:
  const ScaledSample& load(Index sample, Index /*count*/) override { return samples_.load(sample); }
  void assess() override { newton_.assess(); }

  void finish(SampleNumbers numbers, std::optional<double> tolerance, const Observer& observer) override {
    const Index sample = numbers[0];
    if (newton_.assess()) {
      if (tolerance) newton_.refine({*tolerance}, sample);
      return samples_.warn_if_buckled(observer);
    }
    warning_.clear();
    fmt::format_to(std::back_inserter(warning_),
                   "sample {}: the prediction inverts element {}, so Newton's method takes its place", sample,
                   reference_.scaled().mesh().element_name(newton_.linearisation().flattest_element()));
    observer.warn(warning_);
    newton_.solve({tolerance.value_or(0), tolerance ? 0 : stand_in_error}, sample);
    samples_.warn_if_buckled(observer);
  }

  void solve(SampleNumbers numbers, double tolerance) override { newton_.solve({tolerance}, numbers[0]); }
  void solve_to_error(SampleNumbers numbers, double error) override {
    newton_.solve({usual_tolerance, error}, numbers[0]);
  }
  double error(Index /*slot*/) const override { return newton_.outcome().error_estimate; }
  const SolveReport& write(ResultSink& results) override {
    samples_.write(results);
    return samples_.report();
  }

  ReferenceBody reference_;
  Solid solid_;
  FollowerPressure follower_;
  Newton newton_;
  NewtonSamples samples_;
  std::optional<Stages> linear_;
  std::optional<RotatingStages> stages_;
  std::string warning_;  ///< Kept, so that not even a warning allocates.
};

}  // namespace

std::unique_ptr<Prediction> large_deformation_prediction(const Site& site) {
  return std::make_unique<LargeDeformationPrediction>(site);
}

}  // namespace fempinn::detail
