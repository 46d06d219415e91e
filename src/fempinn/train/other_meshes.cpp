#include <fempinn/train/other_meshes.hpp>

#include <fempinn/case/own_network.hpp>
#include <fempinn/case/scaled_case.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/train/commands.hpp>
#include <fempinn/train/defaults.hpp>
#include <fempinn/train/formulation.hpp>

namespace fempinn::detail {

void choose_shared_network(const Case& problem, Settings& settings) {
  if (!problem.start && problem.further_cases.empty()) return;
  if (settings.formulation != Formulation::energy || problem.own_network) {
    refuse("{}: only the energy formulation, with no network or loss of one's own, {}", problem.name,
           problem.start ? "starts from another model" : "trains on several cases");
  }
  if (!problem.start) return;
  const Settings& trained = problem.start->settings;
  const std::string name = problem.start->sources.empty() ? "the model" : problem.start->sources.front();
  if (trained.formulation != Formulation::energy || !trained.stages || trained.network == NetworkKind::custom)
    refuse("{} has no built-in network of the energy formulation to start from", name);
  const auto adopt = [&](const char* setting, auto& own, const auto& theirs) {
    if (own && own != theirs)
      refuse("{}: the setting '{}' differs from that of {}, so the run cannot start from it", problem.name, setting,
             name);
    own = theirs;
  };
  adopt("network", settings.network, trained.network);
  adopt("channels", settings.channels, trained.channels);
  adopt("depth", settings.depth, trained.depth);
  if (!settings.stages) settings.stages = trained.stages;
}

Observer naming(const Case& problem, const Observer& observer) {
  Observer named = observer;
  named.warning = [&](const std::string& line) { observer.warn(problem.name + ": " + line); };
  named.note = [&](const std::string& line) { observer.tell(problem.name + ": " + line); };
  return named;
}

OtherMesh::OtherMesh(const Case& problem, const Settings& settings, const Observer& observer)
    : solved_(problem, Formulation::energy), model_{settings, solved_.get().mesh} {
  if (problem.young.varies()) solved_.check_voids();
  solved_.check_loads();
  const ElementRule rule = element_rule(solved_.get());
  model_.settings.element = rule.kind;
  model_.settings.gauss_order = rule.gauss_order;
  model_.settings.held_out = 0;
  warn_of_locking(solved_.get(), observer);
  formulation_of(model_).calibrate(solved_.get(), model_, {});
}

void OtherMesh::take_weights(const Model& trained) {
  for (const auto& [name, array] : trained.arrays) {
    if (name.starts_with("weights/")) model_.arrays[name] = array;
  }
}

bool is_on_other_mesh(const Model& model, const Case& problem) {
  if (!model.arrays.contains(any_mesh_array)) return false;
  const Settings &given = problem.settings, &trained = model.settings;
  if ((given.element && given.element != trained.element) ||
      (given.gauss_order && given.gauss_order != trained.gauss_order) ||
      (given.touching && given.touching != trained.touching.value_or(Touching::separate)))
    return true;
  validate(problem);
  try {
    check_same_mesh(problem, model.mesh);
    SolvedCase solved(problem, model);
    formulation_of(model).check_fit(solved.get(), solved.model());
    solved.check_voids();
    return false;
  } catch (const Error& error) {
    if (error.failure() != Failure::input) throw;
    return true;
  }
}

}  // namespace fempinn::detail
