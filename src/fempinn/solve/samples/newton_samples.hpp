#pragma once

#include <fempinn/solve/newton/newton.hpp>
#include <fempinn/solve/samples/mesh_samples.hpp>

namespace fempinn::detail {

/// Newton's method for a hyperelastic material, with the error estimate. It ignores the `patience` arguments.
class NewtonSamples final : public MeshSamples {
 public:
  NewtonSamples(const ScaledCase& problem, const ReferenceSolve& reference);

  const Solid& solid() const { return solid_; }
  const FollowerPressure& follower() const { return follower_; }
  const Variable& pressure() const { return system_.pressure(); }

  const LinearSolver::Samples& samples() const override { return system_.samples(); }
  void reset() override { start_ = Start::rest; }
  void assess(double /*patience*/) override { start_ = newton_.assess() ? Start::guess : Start::inverted_guess; }
  bool refine(const Goal& goal, double patience, const Observer& observer) override;
  double error(Index /*slot*/) const override { return newton_.outcome().error_estimate; }

 private:
  enum class Start { rest, guess, inverted_guess };

  template <class... Values>
  void warn(const Observer& observer, const char* format, const Values&... values);
  void iterate(const Goal& goal, const Observer& observer);
  void upload(Index slot, const ScaledSample& sample) override;
  void recover_forces() override { system_.recover(); }
  const LinearSolver::Fields& fields() const override { return system_.fields(); }
  const Variable& applied_forces() const override { return system_.applied_forces(); }
  double describe(Index slot, SolveReport& report) const override;

  Solid solid_;
  FollowerPressure follower_;
  Newton newton_;
  Linearisation& system_ = newton_.linearisation();
  Start start_ = Start::rest;
  std::string warning_;  ///< The text's buffer is kept, so that not even a warning allocates.
};

}  // namespace fempinn::detail
