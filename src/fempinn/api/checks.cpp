#include <fempinn/api/checks.hpp>

#include <cmath>

#include <fempinn/api/touching.hpp>
#include <fempinn/autodiff/lent_arena.hpp>
#include <fempinn/case/mirrored_case.hpp>
#include <fempinn/case/prepared_case.hpp>
#include <fempinn/case/scaled_case.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/mesh/mirrored.hpp>
#include <fempinn/train/mapping/joined_nodes.hpp>
#include <fempinn/train/mapping/mapped_constraints.hpp>
#include <fempinn/train/mapping/raised_case.hpp>
#include <fempinn/train/mapping/solved_case.hpp>
#include <fempinn/train/other_meshes.hpp>

namespace fempinn::detail {
namespace {

constexpr double useless_residual = 1.5;
constexpr double useless_error = 0.5;

void warn_of_large_error(double error, bool is_estimate, const Observer& observer) {
  if (error <= useless_error) return;
  observer.warn(fmt::format(
      "the error {} is over {:.0f}%, so the fields may be far from right; a finite tolerance, or none, gives "
      "accurate ones",
      is_estimate ? "estimate" : "bound", 100 * useless_error));
}

void require_loading(const Case& problem) {
  if (!problem.forces && !problem.prescribed && !problem.pressure && !problem.temperature && !problem.heat &&
      problem.film.empty() && problem.earlier_steps.empty()) {
    refuse(
        "{}: nothing loads the body: there are no forces (/loads/forces is missing), and no displacement is prescribed",
        problem.name);
  }
}

void require_material(const Case& problem, const char* user) {
  if (!problem.young) refuse("{}: /material/young is missing, and {} needs a material", problem.name, user);
  if (problem.settings.gauss_order == 1) {
    refuse("gauss_order 1 leaves the elements free to hourglass, so {} needs 2 or 3", user);
  }
}

/// What a displacement needs, whether it is solved for or learned.
void require_elastic_problem(const Case& problem, const char* user) {
  require_material(problem, user);
  require_loading(problem);
}

/// Balance gives three equations a node for six stresses, so observations have to give the other half. This returns the
/// first element at whose nodes they give less, as a mean over the samples.
std::optional<Index> first_undetermined_element(const Case& problem) {
  const SampleField& observed = problem.observed_stress;
  std::vector<double> values(observed.size());
  std::vector<Index> counts(problem.mesh.node_count());
  for (Index sample = 0; sample < observed.samples(); ++sample) {
    observed.read(sample, values);
    for (Index k = 0; k < observed.size(); ++k) counts[k / 6] += std::isnan(values[k]) ? 0 : 1;
  }
  for (Index element = 0; element < problem.mesh.element_count(); ++element) {
    Index surplus = 0;
    for (const std::int32_t node : problem.mesh.nodes_of(element)) surplus += counts[node] - 3 * observed.samples();
    if (surplus < 0) return element;
  }
  return std::nullopt;
}

/// Refuses a case with no material and no named formulation, unless its observations determine the stress.
void require_determined_stress(const Case& problem) {
  const std::optional<Index> element = problem.observed_stress ? first_undetermined_element(problem) : std::nullopt;
  if (problem.observed_stress && !element) return;
  refuse(
      "{} has no material, and {}. Add a material (/material/young and /material/poisson) and supports; or observe at "
      "least half of the stresses everywhere, in /observations/stress; or, if any stress that balances the forces will "
      "do, give --formulation equilibrium",
      problem.name,
      element ? fmt::format("too few stresses are observed at element {} to determine the others",
                            problem.mesh.element_name(*element))
              : "forces alone do not determine the stress");
}

void warn_if_at_rest(const Case& problem, const Observer& observer) {
  if (!problem.young || !is_at_rest(problem)) return;
  observer.warn("nothing strains the body: every force is zero or acts on a support, and no support moves");
}

void adopt_model_settings(const Settings& trained, Case& problem, const Observer& observer) {
  Settings& settings = problem.settings;
  const ElementKind element = trained.element.value_or(ElementKind::full);
  if (settings.element.value_or(element) != element) {
    observer.warn(
        fmt::format("{} asks for {} elements, but the model was trained with {} elements and predicts for those",
                    problem.name, name_of(settings.element.value_or(element)), name_of(element)));
  }
  settings.formulation = trained.formulation;
  settings.network = trained.network;
  settings.channels = trained.channels;
  settings.depth = trained.depth;
  settings.stages = trained.stages;
  settings.element = trained.element;
  settings.gauss_order = trained.gauss_order;
  settings.touching = trained.touching.value_or(Touching::separate);  // Its training joined nothing.
}

}  // namespace

std::optional<Case> prepared_copy(const Case& problem, const Observer& observer) {
  const bool is_mirrored = !mirrored_elements(problem.mesh).empty();
  std::vector further = problem.further_cases;
  for (std::shared_ptr<const Case>& other : further) {
    if (auto own = prepared_copy(*other, observer)) other = std::make_shared<const Case>(std::move(*own));
  }
  if (!is_mirrored && is_prepared(problem) && further == problem.further_cases) return std::nullopt;
  Case prepared = problem;
  prepared.further_cases = std::move(further);
  reorder_mirrored(prepared);
  if (is_mirrored) observer.tell(prepared.notes.back());
  prepare(prepared);
  return prepared;
}

void check_for_training(const Case& problem, const Observer& observer) {
  if (problem.settings.formulation == Formulation::reduced) {
    refuse("{}: the reduced formulation needs a problem file that has [parameters]", problem.name);
  }
  validate(problem);
  check_touching(problem, observer);
  require_one_elastic_solve(problem, "run");
  const Formulation usual = problem.young ? Formulation::energy : Formulation::equilibrium;
  if (problem.settings.formulation.value_or(usual) == Formulation::energy) {
    require_elastic_problem(problem, "the energy formulation");
  } else if (problem.settings.formulation == Formulation::inverse) {
    require_elastic_problem(problem, "the inverse formulation");
  } else if (!further_physics(problem).empty()) {
    refuse("{}: the equilibrium formulation takes no laws, no scalar and no constraints", problem.name);
  } else if (problem.pressure) {
    refuse(
        "{}: the equilibrium formulation balances /loads/forces in the undeformed body, and takes no pressure that "
        "follows its faces",
        problem.name);
  } else if (!problem.forces) {
    refuse("{}: /loads/forces is missing, and the equilibrium formulation balances them", problem.name);
  } else if (!problem.settings.formulation) {
    require_determined_stress(problem);
  }
  warn_if_at_rest(problem, observer);
  for (const auto& other : problem.further_cases) check_other_mesh(*other, "run", naming(*other, observer));
}

void check_other_mesh(const Case& problem, const char* command, const Observer& observer) {
  validate(problem);
  check_touching(problem, observer);
  require_one_elastic_solve(problem, command);
  require_elastic_problem(problem, "the energy formulation");
  warn_if_at_rest(problem, observer);
}

void check_for_solving(const Case& problem, const Observer& observer) {
  validate(problem);
  check_touching(problem, observer);
  require_elastic_problem(problem, "solve");
  warn_if_at_rest(problem, observer);
}

void check_for_keeping(const Case& problem, const Observer& observer) {
  validate(problem);
  check_touching(problem, observer);
  require_material(problem, "a Solver");
  if (has_stages(problem))
    refuse("{} has several steps, or heat to solve first, so a Solver cannot take it; solve does", problem.name);
}

void require_one_elastic_solve(const Case& problem, const char* command) {
  const char* cause = has_stages(problem)           ? "has several steps, or heat to solve first"
                      : has_thermal_strain(problem) ? "has thermal strain"
                      : is_incremental(problem)     ? "has a law with a state, or one that is not linear"
                                                    : nullptr;
  if (cause) refuse("{} {}, so {} cannot take it; solve does", problem.name, cause, command);
}

Case case_on_its_own_nodes(const Case& given, const char* user, bool needs_whole_body) {
  Case problem = prepared_copy(given, {}).value_or(given);
  validate(problem);
  check_touching(problem, {});
  require_material(problem, user);
  if (has_stages(problem)) require_one_elastic_solve(problem, user);
  if (needs_raising(problem)) {
    refuse(
        "{} has linear tetrahedra or wedges, which lock, and {} cannot add the nodes that solve does. Give it a "
        "mesh of quadratic elements or, to keep these, the element 'full'",
        problem.name, user);
  }
  if (!joined_nodes(problem).empty())
    refuse("{}: {} does not join nodes. Merge them in the mesh, or tie the bodies", problem.name, user);
  if (problem.pressure) refuse("{}: {} takes no pressure that follows its faces", problem.name, user);
  if (needs_whole_body && !SolvedCase(problem, Formulation::energy).map().is_identity())
    refuse(
        "{}: {} needs a body with no voids, whose supports leave no motion free", problem.name,
        is_incremental(problem) || has_thermal_strain(problem) ? "the gradient under such laws" : "a reference solve");
  if (problem.fixed.empty()) problem.fixed.resize(problem.mesh.nodes.size());
  if (implies_constraints(problem)) add_implied_constraints(problem);
  return problem;
}

void check_for_predicting(const Model& model, Case& problem, const Observer& observer) {
  adopt_model_settings(model.settings, problem, observer);
  validate(problem);
  check_touching(problem, observer);
  require_one_elastic_solve(problem, "predict");
  if (model.settings.formulation == Formulation::energy) {
    require_elastic_problem(problem, "a model of the energy formulation");
  } else if (model.settings.formulation == Formulation::inverse) {
    require_elastic_problem(problem, "a model of the inverse formulation");
  } else if (!problem.inputs) {
    require_loading(problem);
  }
  warn_if_at_rest(problem, observer);
}

void check_trained(const Case& problem, const RunReport& report, const Observer& observer) {
  // In `equilibrium`, a stress of zero has a residual of 1 and a loss of about 0.5.
  constexpr double runaway = 10;
  if (report.residual > runaway && report.loss > runaway) {
    const std::optional<double> rate = report.plan.settings.learning_rate;
    fail(Failure::computation, "{}: training diverged: its force residual is {:.3g} times the applied forces{}",
         problem.name, *report.residual,
         rate ? fmt::format("; start afresh with a learning rate under {}", *rate) : "");
  }
  constexpr double negligible = 1e-4;  // Rounding in float32 reaches this.
  const std::vector<MethodFigures>& methods = report.methods;
  if (report.residual > useless_residual ||
      (methods.size() > 1 && !(methods[0].error_bound <= 1.05 * methods[1].error_bound + negligible))) {
    observer.warn(
        "the trained network does worse than none. More samples, more steps or a lower learning rate may help, and "
        "0 steps leave it off");
  } else if (!methods.empty() && problem.settings.tolerance > 1) {
    warn_of_large_error(methods[0].error_bound, methods[0].is_estimate, observer);
  } else if (!methods.empty() && methods[0].error_bound > useless_error) {
    observer.warn(fmt::format("the network alone leaves an error of over {:.0f}%, so it saves the solver little work",
                              100 * useless_error));
  }
}

void check_predicted(const SolveReport& report, const Observer& observer) {
  if (report.newton) warn_of_large_error(report.newton->error_estimate, true, observer);
  if (report.error_bound) warn_of_large_error(*report.error_bound, false, observer);
  if (report.residual > useless_residual) {
    observer.warn("the force residual is larger than the applied forces, so this model does not fit the case");
  }
}

Observer guard_arena(Observer observer, const Resources& resources) {
  if (resources.arena.empty()) return observer;
  observer.planned = [lent = resources.arena.size(), planned = observer.planned](const PlanReport& plan) {
    if (lent < plan.largest_arena_bytes) throw ArenaTooSmall(lent, plan.largest_arena_bytes);
    if (planned) planned(plan);
  };
  return observer;
}

std::size_t arena_asked_for(FunctionRef<void(const Resources&)> work) {
  alignas(Resources::arena_alignment) std::byte one{};
  try {
    work({.arena = {&one, 1}});
  } catch (const ArenaTooSmall& refusal) {
    return refusal.needed();
  }
  return 0;
}

}  // namespace fempinn::detail
