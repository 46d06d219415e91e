#include <fempinn/surrogates/reference_body.hpp>

#include <algorithm>
#include <cmath>

#include <fempinn/core/fail.hpp>
#include <fempinn/train/defaults.hpp>
#include <fempinn/voxel/voxel_body.hpp>

namespace fempinn::detail {
namespace {

std::span<const double> reference_young(const Model& model) {
  return model_array(model, "reference/young", model.mesh.element_count());
}

double contrast_of(std::span<const double> young) {
  const auto [softest, stiffest] = std::ranges::minmax(young);
  return stiffest / softest;
}

}  // namespace

std::optional<VoxelMesh> large_voxel_mesh(const ScaledCase& scaled, const Model& model) {
  constexpr Index fewest_elements = 16'000;  // Under this a direct factor is as fast, and exact.
  if (scaled.source().material || scaled.mesh().element_count() < fewest_elements) return {};
  auto voxels = suitable_voxels(scaled.mesh(), scaled.law(), element_rule(model.settings), *scaled.elimination());
  return voxels && voxels->distortion == 0 ? std::move(voxels) : std::nullopt;
}

ReferenceOptions reference_options(const ModelContext& context) {
  const std::span young = reference_young(context.model);
  return {.dtype = context.model.settings.precision,
          .factor_bytes = static_cast<std::size_t>(model_array(context.model, "reference/factor_bytes", 1)[0]),
          .contrast = contrast_of(young),
          .threads = context.problem.settings.threads,
          .followed_young = young,
          .takes_voxels = context.model.arrays.contains("reference/on_voxels")};
}

ReferenceBody::ReferenceBody(const ModelContext& context)
    : scaled_(context.problem, model_array(context.model, "modulus_unit", 1)[0]),
      young_(reference_young(context.model)),
      body_(scaled_.body(context.engine, element_rule(context.model.settings))),
      solve_(body_, scaled_.elimination(), reference_options(context)) {
  context.engine.defer([this] { solve_.factorise(young_); });
}

void ReferenceBody::describe(const Case& problem, Model& model) {
  const ScaledCase scaled(problem);
  const Index elements = problem.mesh.element_count();
  model.arrays["modulus_unit"] = {{1}, {scaled.units().modulus}};
  model.arrays["reference/young"] = {{elements}, scaled.mean_young(training_samples(problem, model.settings))};
  model.arrays["reference/factor_bytes"] = {{1}, {static_cast<double>(ReferenceOptions().factor_bytes)}};
  if (const auto voxels = large_voxel_mesh(scaled, model);
      voxels && is_plain_block(*voxels, contrast_of(reference_young(model))))
    model.arrays["reference/on_voxels"] = {{1}, {1}};
  if (const std::span faces = scaled.pressed_faces(); !faces.empty()) {
    model.arrays["reference/pressed_faces"] = {{std::ssize(faces)}, std::vector<double>(faces.begin(), faces.end())};
  }
  keep_body(problem, model);
}

const char* ReferenceBody::avoid_factor(Model& model) {
  model.arrays["reference/factor_bytes"].values = {0};
  return "the reference solve is multigrid, and not a direct factor";
}

void ReferenceBody::check_fit(const Case& problem, const Model& model) {
  check_further_physics(problem, model);
  const Mesh& mesh = problem.mesh;
  const std::span poisson = model_array(model, "reference/poisson", mesh.element_count());
  for (Index element = 0; element < mesh.element_count(); ++element) {
    if (std::abs(problem.poisson[element] - poisson[element]) <= 1e-6) continue;
    refuse("{}: /material/poisson is {} in element {}, and the model was trained with {}", problem.name,
           problem.poisson[element], mesh.element_name(element), poisson[element]);
  }
  const std::span fixed = model_array(model, "reference/fixed", 3 * mesh.node_count());
  for (Index k = 0; k < 3 * mesh.node_count(); ++k) {
    const bool held = !problem.fixed.empty() && problem.fixed[k] != 0;
    if (held == (fixed[k] != 0)) continue;
    refuse("{}: /supports/fixed: node {} is {} in {}, and the model was trained with it {}", problem.name,
           mesh.node_name(k / 3), held ? "held" : "free", "xyz"[k % 3], held ? "free" : "held");
  }
}

}  // namespace fempinn::detail
