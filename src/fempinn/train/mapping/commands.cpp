// The commands on a user's case. Each maps it to the case that is solved, and the results back.
#include <fempinn/train/commands.hpp>

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include <fempinn/case/prepared_case.hpp>
#include <fempinn/core/stopwatch.hpp>
#include <fempinn/core/wording.hpp>
#include <fempinn/solve/results/reports.hpp>
#include <fempinn/solve/samples/case_solve.hpp>
#include <fempinn/train/defaults.hpp>
#include <fempinn/train/mapping/stages.hpp>
#include <fempinn/train/mapping/users_results.hpp>
#include <fempinn/train/other_meshes.hpp>
#include <fempinn/train/shared_samples.hpp>

namespace fempinn::detail {
namespace {

/// `most` is put before each count, where they are the largest of several bodies.
void tell_of_map(const MapCounts& counts, const Observer& observer, const char* most = "") {
  if (counts.nodes_added > 0) {
    observer.tell(fmt::format(
        "linear tetrahedra and wedges lock, so the elements are raised to quadratic ones, which adds {}{}. Results are "
        "given at the mesh's own nodes, and --element full keeps the elements linear",
        most, counted(counts.nodes_added, "node")));
  }
  if (counts.voids > 0) {
    observer.tell(fmt::format("left out as void, with a modulus of 0: {}{}", most, counted(counts.voids, "element")));
  }
  if (counts.islands > 0) {
    observer.warn(fmt::format("left out, with no load, no support and no node in common with the rest: {}{} of {}",
                              most, counted(counts.islands, "island"), counted(counts.island_elements, "element")));
  }
  if (counts.free_motions > 0) {
    observer.tell(fmt::format(
        "the supports leave {}{} free, on which the loads do no work. The stresses do not depend on them, and a body "
        "that is free as a whole is given no mean motion",
        most, counted(counts.free_motions, "rigid motion")));
  }
}

void tell_of(const SolvedCase& solved, const Observer& observer) {
  for (const std::string& line : solved.repeats()) observer.warn(line);
  MapCounts counts = solved.counts();
  if (solved.users().unknown == Unknown::scalar && std::exchange(counts.free_motions, 0) > 0) {
    observer.tell("where no support and no film fixes the level of the temperature, its mean is taken to be 0");
  }
  tell_of_map(counts, observer);
}

void check_for_one_model(SolvedCase& solved, const Observer& observer) {
  if (solved.users().young.varies()) solved.check_voids();
  solved.check_loads();
  tell_of(solved, observer);
}

/// The runs of successive samples that have the same voids.
std::vector<SampleRange> samples_by_body(const Case& problem) {
  std::vector<SampleRange> ranges{{0, problem.samples()}};
  if (!problem.young.varies()) return ranges;
  std::vector<double> young(problem.young.size()), before(young.size());
  for (Index sample = 0; sample < problem.samples(); ++sample) {
    problem.young.read(sample, young);
    if (sample > 0 && !std::ranges::equal(young, before, [](double a, double b) { return (a == 0) == (b == 0); })) {
      ranges.back().end = sample;
      ranges.push_back({sample, problem.samples()});
    }
    young.swap(before);
  }
  return ranges;
}

/// Solves each run of samples as a case of its own. All are checked first, so that no refusal comes after work.
SolveReport solve_body_by_body(const Case& problem, std::span<const SampleRange> ranges,
                               const std::shared_ptr<Backend>& backend, ResultSink& results, const Observer& observer) {
  const Stopwatch clock;
  const auto for_each_body = [&](const auto& visit) {
    for (const SampleRange& range : ranges) {
      stop_if_requested(observer);
      Case part = problem;
      keep_samples(part, {range.first, 1}, range.size());
      SolvedCase solved(part, Formulation::energy);
      visit(solved, range.first);
    }
  };
  MapCounts most;
  for_each_body([&](SolvedCase& solved, Index) {
    solved.check_loads();
    const MapCounts& own = solved.counts();
    most = {std::max(most.voids, own.voids), std::max(most.islands, own.islands),
            std::max(most.island_elements, own.island_elements), std::max(most.free_motions, own.free_motions),
            std::max(most.nodes_added, own.nodes_added)};
  });
  tell_of_map(most, observer, "up to ");

  std::optional<SolveReport> total;
  std::set<std::string> said;
  for_each_body([&](SolvedCase& solved, Index first) {
    Observer of_body = observer;
    of_body.warning = [&](const std::string& line) {
      if (said.insert(line).second) observer.warn(line);
    };
    of_body.sample_done = [&](Index done, Index) {
      if (observer.sample_done) observer.sample_done(first + done, problem.samples());
    };
    UsersResults users(solved, results, first, problem.samples());
    const SolveReport report = solve_solid(solved.get(), backend, users, of_body);
    total ? merge(*total, report) : void(total = report);
  });
  total->seconds = clock.seconds();
  return *total;
}

/// Without a name, the formulation is `equilibrium` for a case that has no material.
Formulation trained_formulation(const Case& problem) {
  return problem.settings.formulation.value_or(problem.young ? Formulation::energy : Formulation::equilibrium);
}

}  // namespace

PlanReport plan(const Case& problem, const std::shared_ptr<Backend>& backend, const Observer& observer) {
  struct Unused final : ResultSink {
    void add_sample(const SampleResult& /*result*/) override {}
  } unused;
  SolvedCase solved(problem, trained_formulation(problem));
  check_for_one_model(solved, observer);
  const UsersResults counted_in_the_plan(solved, unused);
  return plan_solid(solved.get(), backend, observer);
}

RunReport run(const Case& problem, const std::shared_ptr<Backend>& backend, ResultSink& results,
              const Observer& observer, const RunContext& context) {
  SolvedCase solved(problem, trained_formulation(problem));
  if (context.ranks->leads()) check_for_one_model(solved, observer);
  UsersResults users(solved, results);
  return run_solid(solved.get(), backend, users, observer, context);
}

SolveReport solve(const Case& problem, const std::shared_ptr<Backend>& backend, ResultSink& results,
                  const Observer& observer) {
  if (has_stages(problem)) return solve_in_stages(problem, backend, results, observer);
  const std::vector<SampleRange> ranges = samples_by_body(problem);
  if (ranges.size() > 1) return solve_body_by_body(problem, ranges, backend, results, observer);
  SolvedCase solved(problem, Formulation::energy);
  solved.check_loads();
  tell_of(solved, observer);
  UsersResults users(solved, results);
  return solve_solid(solved.get(), backend, users, observer);
}

SolveReport predict(const Model& model, const Case& problem, const std::shared_ptr<Backend>& backend,
                    ResultSink& results, const Observer& observer) {
  check_same_mesh(problem, model.mesh);
  SolvedCase solved(problem, model);
  if (model.settings.formulation != Formulation::inverse) solved.check_voids();
  solved.check_loads();
  tell_of(solved, observer);
  UsersResults users(solved, results);
  return predict_solid(solved.model(), solved.get(), backend, users, observer);
}

/// One reference body cannot serve samples whose voids differ, so those are solved.
SolveReport predict_on_other_mesh(const Model& model, const Case& problem, const std::shared_ptr<Backend>& backend,
                                  ResultSink& results, const Observer& observer) {
  if (samples_by_body(problem).size() > 1) return solve(problem, backend, results, observer);
  observer.tell(
      "the model was trained on another mesh, or with other supports, laws or elements, so it gets a new reference "
      "body");
  Settings settings = model.settings;
  raise_precision_if_slender(problem, settings, observer);
  OtherMesh other(problem, settings, observer);
  other.take_weights(model);
  tell_of(other.solved(), observer);
  UsersResults users(other.solved(), results);
  return predict_solid(other.model(), other.problem(), backend, users, observer);
}

}  // namespace fempinn::detail
