#include <algorithm>
#include <cmath>

#include <fempinn/core/fail.hpp>
#include <fempinn/mesh/whole_mesh.hpp>
#include <fempinn/solve/budget.hpp>
#include <fempinn/train/commands.hpp>
#include <fempinn/train/inference.hpp>
#include <fempinn/train/solver_fallback.hpp>

namespace fempinn::detail {

void check_same_mesh(const Case& problem, const Mesh& trained) {
  const Mesh& mesh = problem.mesh;
  if (mesh.node_count() != trained.node_count() || mesh.element_count() != trained.element_count()) {
    refuse("{}: /mesh has {} nodes and {} elements, and the model was trained on {} nodes and {} elements",
           problem.name, mesh.node_count(), mesh.element_count(), trained.node_count(), trained.element_count());
  }
  const auto corner =
      std::mismatch(mesh.elements.begin(), mesh.elements.end(), trained.elements.begin(), trained.elements.end()).first;
  if (corner != mesh.elements.end()) {
    refuse("{}: /mesh/elements: element {} has other nodes than in the mesh that the model was trained on",
           problem.name, mesh.element_name((corner - mesh.elements.begin()) / mesh.width));
  }

  // Loose enough for coordinates that were saved as float32 or as text.
  const Bounds box = bounds(trained);
  double tolerance = 0;
  for (int axis = 0; axis < 3; ++axis) {
    tolerance = std::max(tolerance, 1e-5 * (box.high[axis] - box.low[axis]) + 2e-7 * std::abs(box.high[axis]));
  }
  for (Index k = 0; k < 3 * mesh.node_count(); ++k) {
    if (std::abs(mesh.nodes[k] - trained.nodes[k]) <= tolerance) continue;
    refuse("{}: /mesh/nodes: node {} has {} = {}, and in the mesh that the model was trained on, {}", problem.name,
           mesh.node_name(k / 3), "xyz"[k % 3], mesh.nodes[k], trained.nodes[k]);
  }
}

SolveReport predict_solid(const Model& model, const Case& problem, const std::shared_ptr<Backend>& backend,
                          ResultSink& results, const Observer& observer) {
  formulation_of(model).check_fit(problem, model);
  backend->stop_requested = observer.stop_requested;
  const MemoryBudget budget(*backend, problem, results);
  const SampleRange samples{0, problem.samples()};
  if (const auto yields = formulation_of(model).yields_to_solve; yields && yields(problem, model)) {
    observer.tell(
        "on this mesh the solver is faster than the model, so it answers; a tolerance of inf gives the model's own "
        "fields");
    return solve_for_model(problem, model, samples, backend, budget, results, observer);
  }
  std::optional<Inference> inference(std::in_place, problem, model, backend, problem.settings.tolerance);
  if (!budget.fits(inference->plan())) budget.reject(problem.name, inference->plan());
  SolveReport report = inference->predict(samples, results, observer);
  inference.reset();
  solve_the_rest(problem, model, samples, backend, budget, results, observer, report);
  return report;
}

}  // namespace fempinn::detail
