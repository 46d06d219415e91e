#pragma once

#include <memory>
#include <optional>

#include <fempinn/api/resources.hpp>
#include <fempinn/api/sample_data.hpp>
#include <fempinn/case/case.hpp>
#include <fempinn/case/report.hpp>
#include <fempinn/case/results.hpp>

namespace fempinn {

/// Solves one body again and again by finite elements, inside a program's own loop. It sets itself up in the first
/// solve, and again only if the voids or the pressed faces change, or the contrast of the moduli outgrows its
/// precision: at 20,000, and at large deformation also at 100. A multigrid that stalls is set up again too. One thread
/// may use it at a time. A law with a state starts each solve from rest.
///
/// Later solves allocate nothing, with two exceptions. A factor or an algebraic multigrid is refreshed, in scratch
/// memory, once the iterations that the stale one has cost would have paid for that, and at large deformation whenever
/// the moduli change. Thermal strain, plasticity and a conductivity that depends on the temperature are evaluated on
/// the host, in memory of their own.
class Solver {
 public:
  /// It copies the first sample of the case, which needs no loads. The case's settings hold, `fields` among them.
  /// Any field other than the moduli and the loads that is a view has to outlive the solver.
  explicit Solver(const Case& problem, const Observer& observer = {}, const Resources& resources = {});
  Solver(Solver&&) noexcept;
  Solver& operator=(Solver&&) noexcept;
  ~Solver();

  /// The tolerance is by default the case's, as in `solve`. An infinite one leaves a guess as it is, and so gives its
  /// error bound and its stresses. The result lasts until the next call. After an Error the next sample can follow.
  const SampleResult& solve(const SampleData& sample = {}, std::optional<double> tolerance = {});

  /// The number of iterations that the latest solve took.
  int iterations() const;
  const Mesh& mesh() const;
  Unknown unknown() const;
  /// Whether results have an error bound. With a law that is not linear they have an estimate instead.
  bool is_linear() const;

 private:
  struct SetUp;
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fempinn
