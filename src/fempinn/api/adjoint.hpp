#pragma once

#include <memory>
#include <vector>

#include <fempinn/api/sample_data.hpp>
#include <fempinn/case/case.hpp>
#include <fempinn/case/report.hpp>

namespace fempinn {

/// The gradients of any function of a Solver's answer, for the price of about one more solve. It takes every law of a
/// scalar or at small strain that has no state, and a body with no voids whose supports leave no motion free.
class Adjoint {
 public:
  /// The gradients have the shapes of SampleData. `temperature` is empty unless a solid's laws read one.
  struct Gradients {
    std::vector<double> young, forces, prescribed, temperature;
  };

  /// It copies the first sample of the case.
  explicit Adjoint(const Case& problem, const Observer& observer = {});
  Adjoint(Adjoint&&) noexcept;
  Adjoint& operator=(Adjoint&&) noexcept;
  ~Adjoint();

  /// `solution` is the displacement or the temperature that solves the sample, of which only `young` and `temperature`
  /// are read. `slope` is the function's gradient with respect to that solution. The result lasts until the next call.
  const Gradients& operator()(const SampleData& sample, std::span<const double> solution, std::span<const double> slope,
                              double tolerance = 1e-8);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fempinn
