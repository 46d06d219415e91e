// The `energy` formulation: stages.cpp gives a displacement, and the loss is its potential energy, which is least at
// the finite-element solution and needs no labels.

#include <algorithm>
#include <cmath>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/fem/elasticity.hpp>
#include <fempinn/surrogates/energy/rotating_stages.hpp>
#include <fempinn/surrogates/energy/staged_prediction.hpp>
#include <fempinn/surrogates/list.hpp>
#include <fempinn/surrogates/observations.hpp>
#include <fempinn/train/defaults.hpp>

namespace fempinn::detail {
namespace {

/// The most, over the samples, by which their ratios to the first differ between elements. It stops once that is over
/// `enough`.
double spread_of(const SampleField& field, double enough) {
  std::vector<double> first(field.size()), ratios(field.size());
  field.read(0, first);
  double spread = 1;
  for (Index sample = 1; sample < field.samples() && spread <= enough; ++sample) {
    field.read(sample, ratios);
    std::ranges::transform(ratios, first, ratios.begin(), std::divides());
    const auto [least, largest] = std::ranges::minmax(ratios);
    spread = std::max(spread, largest / least);
  }
  return spread;
}

/// Under this spread, conjugate gradients in the reference body reach 0.1% in two iterations for each stage. A stage
/// has a reference solve and a network, so it costs no less than those two.
double least_spread_that_pays(int stages) {
  const double rate = std::pow(5e-4, 0.5 / stages);
  return (1 + rate) / (1 - rate);
}

/// On a grid, a whole solve has fewer multigrid cycles than the stages and their bound. Without a tolerance, a network
/// of the user's own is taken to be what they want to see.
bool energy_yields_to_solve(const Case& problem, const Model& model) {
  const std::optional<double> tolerance = problem.settings.tolerance;
  const bool wants_network = tolerance ? std::isinf(*tolerance) : model.settings.network == NetworkKind::custom;
  return !wants_network && large_voxel_mesh(ScaledCase(problem), model).has_value();
}

void calibrate_energy(const Case& problem, Model& model, const Observer& observer) {
  warn_of_locking(problem, observer);
  if (problem.inputs) observer.warn("/inputs is not used: the energy formulation makes its own from moduli and loads");
  ReferenceBody::describe(problem, model);
  if (problem.own_network) {
    const Index nodes = problem.mesh.node_count() - problem.nodes_added;
    const OwnNetwork::Fields of_solid{{"displacement", {nodes, 3}}, {"stress", {nodes, 6}}};
    const bool is_scalar = problem.unknown == Unknown::scalar;
    describe_own_network(problem, ScaledCase(problem).mesh(), Stages::own_features, 3,
                         is_scalar ? OwnNetwork::Fields{{"temperature", {nodes, 1}}} : of_solid, model);
  }
  const bool is_on_grid =
      !problem.own_network && problem.further_cases.empty() && large_voxel_mesh(ScaledCase(problem), model);
  if (is_on_grid || !problem.further_cases.empty() || (problem.start && problem.start->arrays.contains(any_mesh_array)))
    model.arrays[any_mesh_array] = {{1}, {1}};
  if (problem.material && !problem.constraints.empty()) {
    refuse("{}: at large deformation, the energy formulation takes no constraints and no plane problem; solve does",
           problem.name);
  }
  if (problem.material) {
    if (problem.samples() > 1) return;
    observer.warn("there is one sample, and so nothing to learn: the results are the finite-element solution");
    model.settings.stages.reset();
    return;
  }
  const double paying = least_spread_that_pays(model.settings.stages.value_or(1)),
               spread = spread_of(problem.young, paying);
  if (spread < 1 + 2e-6 && (problem.film.empty() || !problem.young.varies())) {  // The precision of a file in float32.
    observer.warn(
        "every sample has the same moduli, up to a factor, so the reference solve is exact and there is nothing to "
        "learn: the results are the finite-element solution");
    model.settings.stages.reset();
  } else if (is_on_grid) {
    observer.tell(
        "on so large a mesh of equal boxes solve is faster than a prediction, so training will never pay for itself");
    const Settings& given = problem.settings;
    if (given.steps || given.time_limit || problem.start || problem.observed_displacement || problem.observed_stress)
      return;
    observer.warn("the network is left untrained, since solve is faster here; give steps or a time limit to train it");
    model.settings.steps = 0;
  } else if (spread <= paying) {
    observer.tell(
        fmt::format("the samples' moduli differ by at most {:.2g}%, so solve reaches 0.1% with no more work than a "
                    "prediction takes, "
                    "and this training will never pay for itself",
                    100 * (spread - 1)));
  }
}

void check_energy_fit(const Case& problem, const Model& model) {
  if (!problem.young) refuse("{}: the model predicts from /material/young, which is missing", problem.name);
  ReferenceBody::check_fit(problem, model);
}

class EnergyObjective final : public Objective {
 public:
  EnergyObjective(const ModelContext& context, SampleTable& table)
      : reference_(context),
        stages_(context, reference_),
        displacement_(
            table, "observed displacement", context.problem.observed_displacement, 3,
            training_samples(context.problem, context.model.settings),
            scaled_by(context.problem.observed_displacement, [](const Units& unit) { return unit.displacement; })),
        stress_(table, "observed stress", context.problem.observed_stress, 6,
                training_samples(context.problem, context.model.settings),
                scaled_by(context.problem.observed_stress, [](const Units& unit) { return unit.stress(); })),
        own_loss_(context) {
    const Case& problem = context.problem;
    const Shape nodal{problem.mesh.node_count(), 3};
    // A measurement belongs to one sample's moduli under that sample's loads. Without any, all pairs are problems.
    const bool loads_vary = problem.forces.varies() || problem.prescribed.varies() || problem.pressure.varies();
    const Draw loads = !loads_vary ? Draw::shared : displacement_ || stress_ ? Draw::sample : Draw::partner;
    young_ = table.add("moduli", {problem.mesh.element_count()}, Draw::sample, member(&ScaledSample::young));
    forces_ = table.add("forces", nodal, loads, member(&ScaledSample::forces));
    if (problem.prescribed)
      prescribed_ = table.add("prescribed displacements", nodal, loads, member(&ScaledSample::prescribed));
    if (problem.material) {
      solid_.emplace(reference_.body(), *problem.material, problem.laws);
      follower_.emplace(reference_.body(), reference_.scaled().pressed_faces());
      rotating_.emplace(context, reference_, stages_, *solid_, *follower_);
      if (*follower_)
        pressure_ = table.add("pressure", {follower_->face_count()}, loads, member(&ScaledSample::pressure));
    }
    if (own_loss_) {
      units_ = table.add("units", {1, 2}, loads, [this](Index sample, std::span<double> values) {
        values[0] = scaled(sample).units.displacement;
        values[1] = scaled(sample).units.stress();
      });
    }
    scaled(0);  // Its buffers count in the plan.
  }

  BatchLoss loss(const Batch& batch) const override {
    const Tensor young = batch[young_];
    const Loading loading{young, batch[forces_], prescribed_ ? batch[*prescribed_] : Tensor(),
                          pressure_ ? batch[*pressure_] : Tensor()};
    const Estimate estimate = rotating_ ? (*rotating_)(loading) : stages_(loading);
    Tensor misfit = displacement_.misfit(batch, estimate.displacement);
    if (stress_) misfit = misfit + stress_.misfit(batch, stress_of(estimate.displacement, young));
    // The value is the plain sum. In the gradient the misfit, like the energy, counts relative to what is left of it,
    // so the noisier the measurements, the less they pull.
    const Tensor weighted = sum(estimate.weighted_energy + 0.5 * misfit / detach(misfit + 1e-10));
    const Tensor loss = detach(sum(estimate.energy + 0.5 * misfit)) + (weighted - detach(weighted));
    return {own_loss_ ? loss + own_loss(batch, estimate.displacement, young) : loss, sum(estimate.residual)};
  }

 private:
  Tensor own_loss(const Batch& batch, const Tensor& u, const Tensor& young) const {
    const Tensor displacement = slice(batch[units_], 2, 0, 1) * u;
    if (reference_.body().law().unknown == Unknown::scalar) return own_loss_({slice(displacement, 2, 0, 1)});
    return own_loss_(
        {displacement, own_loss_.reads(1) ? slice(batch[units_], 2, 1, 2) * stress_of(u, young) : Tensor()});
  }

  Tensor stress_of(const Tensor& u, const Tensor& young) const {
    if (!solid_) return recovered_stress(reference_.body(), u, young);
    return solid_->cauchy_stress(solid_->deformation(u, point_gradient(reference_.body(), u)), young);
  }

  /// The table asks for the fields of one sample in a row, so the latest one is kept.
  const ScaledSample& scaled(Index sample) {
    if (sample != latest_) reference_.scaled().read(sample, sample_);
    latest_ = sample;
    return sample_;
  }

  SampleTable::Source member(std::vector<double> ScaledSample::*field) {
    return [this, field](Index sample, std::span<double> values) {
      std::copy_n((scaled(sample).*field).begin(), values.size(), values.begin());
    };
  }

  SampleTable::Source scaled_by(const SampleField& field, double (*unit_of)(const Units&)) {
    return [this, &field, unit_of](Index sample, std::span<double> values) {
      const double unit = unit_of(scaled(sample).units);
      field.read(sample, values);
      for (double& value : values) value /= unit;
    };
  }

  ReferenceBody reference_;
  Stages stages_;
  std::optional<Solid> solid_;
  std::optional<FollowerPressure> follower_;
  std::optional<RotatingStages> rotating_;
  ScaledSample sample_;
  Index latest_ = -1;
  Observations displacement_;
  Observations stress_;
  OwnLoss own_loss_;
  SampleTable::Field units_{};
  SampleTable::Field young_{};
  SampleTable::Field forces_{};
  std::optional<SampleTable::Field> prescribed_, pressure_;
};

std::unique_ptr<Objective> energy_objective(const ModelContext& context, SampleTable& samples) {
  if (!context.model.settings.stages) return nullptr;
  return std::make_unique<EnergyObjective>(context, samples);
}

}  // namespace

const FormulationParts energy_formulation{
    calibrate_energy, check_energy_fit,      energy_objective, staged_prediction, ReferenceBody::avoid_factor,
    nullptr,          energy_yields_to_solve};

}  // namespace fempinn::detail
