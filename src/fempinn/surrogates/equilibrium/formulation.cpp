// The `equilibrium` formulation: a network gives the stress at the nodes, assembly turns that into forces, and the
// loss is their distance from the applied ones.

#include <algorithm>
#include <cmath>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/fem/elasticity.hpp>
#include <fempinn/mesh/whole_mesh.hpp>
#include <fempinn/nn/loss.hpp>
#include <fempinn/surrogates/list.hpp>
#include <fempinn/surrogates/nodal_network.hpp>
#include <fempinn/surrogates/observations.hpp>
#include <fempinn/train/defaults.hpp>
#include <fempinn/train/formulation.hpp>

namespace fempinn::detail {
namespace {

Index input_channels(const Case& problem) { return problem.inputs.size() / problem.mesh.node_count(); }

Draw draw_at(const ModelContext& context, const SampleField& field) {
  return context.source == SampleSource::caller ? Draw::sample : draw_of(field);
}

/// Without inputs, the network sees the forces and the coordinates.
Index feature_count(const Case& problem) { return problem.inputs ? input_channels(problem) : 6; }

/// [2, C]: each input channel's mean over the training samples, and its standard deviation.
Model::Array input_scaling(const Case& problem, Index samples) {
  const Index channels = input_channels(problem);
  const Index nodes = problem.mesh.node_count();
  samples = std::min(samples, problem.inputs.samples());
  std::vector<double> values(problem.inputs.size());
  std::vector<double> origin(channels);  // Sums are taken about a first value, or a large mean would swamp the spread.
  std::vector<double> sums(2 * channels);
  for (Index sample = 0; sample < samples; ++sample) {
    problem.inputs.read(sample, values);
    for (Index c = 0; c < channels; ++c) {
      if (sample == 0) origin[c] = values[c * nodes];
      for (double value : std::span(values).subspan(c * nodes, nodes)) {
        sums[c] += value - origin[c];
        sums[channels + c] += (value - origin[c]) * (value - origin[c]);
      }
    }
  }
  const auto count = static_cast<double>(samples * nodes);
  for (Index c = 0; c < channels; ++c) {
    const double shift = sums[c] / count;
    const double variance = sums[channels + c] / count - shift * shift;
    sums[c] = origin[c] + shift;
    sums[channels + c] = variance > 0 ? std::sqrt(variance) : origin[c] != 0 ? std::abs(origin[c]) : 1;
  }
  return {{2, channels}, sums};
}

/// The stress that gives nodal forces of this size: a smooth one loads mainly the surface, with about half a face of
/// an element for each node.
double stress_for_force(const Mesh& mesh, double force) {
  double squared_areas = 0;
  for (double volume : nodal_volumes(mesh)) squared_areas += std::pow(volume, 4.0 / 3);
  return 2 * force / std::sqrt(squared_areas / static_cast<double>(mesh.node_count()));
}

void calibrate_equilibrium(const Case& problem, Model& model, const Observer& observer) {
  const Index samples = training_samples(problem, model.settings);
  double force = statistics_of(problem.forces, samples, problem.fixed).root_mean_square;
  const FieldStatistics observed = statistics_of(problem.observed_stress, samples);
  if (force == 0 && observed.root_mean_square == 0) {
    refuse("{}: /loads/forces is zero wherever a node is free, so the equilibrium formulation has nothing to balance",
           problem.name);
  }
  const double stress =
      observed.root_mean_square > 0 ? observed.root_mean_square : stress_for_force(problem.mesh, force);
  if (force == 0) force = stress / stress_for_force(problem.mesh, 1);
  model.arrays["force_unit"] = {{1}, {force}};
  model.arrays["stress_unit"] = {{1}, {stress}};
  keep_body(problem, model);
  if (problem.inputs) model.arrays["input_scaling"] = input_scaling(problem, samples);
  if (problem.own_network) {
    Mesh mesh = problem.mesh;
    normalize(mesh);
    const Index nodes = mesh.node_count();
    describe_own_network(problem, mesh, feature_count(problem), 6,
                         {{"stress", {nodes, 6}}, {"internal_force", {nodes, 3}}}, model);
  }

  if (observed.values_per_sample == 0 && !(problem.own_network && problem.own_network->loss)) {
    observer.warn(
        "three force equations a node cannot fix six stresses: without /observations/stress, a low residual "
        "does not mean that the stress is right");
  }
  if (problem.observed_displacement) {
    observer.warn("/observations/displacement is not used: the equilibrium formulation has no displacement");
  }
}

void check_equilibrium_fit(const Case& problem, const Model& model) {
  const Index channels = detail::input_channels(model);
  if (input_channels(problem) != channels) {
    refuse("{}: /inputs has {} channels, and the model was trained on {}", problem.name, input_channels(problem),
           channels);
  }
  if (!problem.inputs && !problem.forces)
    refuse("{}: the model predicts from /loads/forces, which is missing", problem.name);
}

/// The network between the case's inputs and its forces, in units that make all three of order one.
class StressField {
 public:
  StressField(const ModelContext& context, SampleTable& samples)
      : force_unit_(model_array(context.model, "force_unit", 1)[0]),
        stress_unit_(model_array(context.model, "stress_unit", 1)[0]),
        mesh_{.nodes = context.problem.mesh.nodes,
              .elements = context.problem.mesh.elements,
              .width = context.problem.mesh.width},
        length_unit_(normalize(mesh_)),
        body_(context.engine, mesh_, {ElementKind::full, context.model.settings.gauss_order.value_or(2)}) {
    const Case& problem = context.problem;
    const Index nodes = mesh_.node_count();
    forces_ =
        samples.add("forces", {nodes, 3}, draw_at(context, problem.forces), in_units(problem.forces, force_unit_));
    if (!problem.fixed.empty()) {
      fixed_ = samples.add("supports", {nodes, 3}, Draw::shared, [&problem](Index, std::span<double> values) {
        std::copy(problem.fixed.begin(), problem.fixed.end(), values.begin());
      });
    }
    has_inputs_ = static_cast<bool>(problem.inputs);
    inputs_ = has_inputs_ ? add_inputs(context, samples) : add_coordinates(samples);
    network_.emplace(context, mesh_, feature_count(problem), 6);
  }

  double force_unit() const { return force_unit_; }
  double stress_unit() const { return stress_unit_; }

  /// [B, N, 6]
  Tensor stress(const Batch& batch) const {
    const Label label(batch.tape, "features");
    const Tensor features = has_inputs_ ? transpose(batch[inputs_]) : concatenate({applied(batch), batch[inputs_]}, -1);
    return (*network_)(features);
  }

  /// [B, N, 3]
  Tensor assemble(const Tensor& stress) const {
    const Label label(stress.tape(), "internal force");
    return (stress_unit_ * length_unit_ * length_unit_ / force_unit_) * internal_force(body_, stress);
  }

  Tensor applied(const Batch& batch) const { return where_free(batch, batch[forces_]); }

  Tensor residual(const Batch& batch, const Tensor& internal) const {
    return where_free(batch, internal - cast(batch[forces_], internal.dtype()));
  }

 private:
  Tensor where_free(const Batch& batch, const Tensor& force) const {
    return fixed_ ? where(cast(batch[*fixed_], force.dtype()), 0, force) : force;
  }

  static SampleTable::Field add_inputs(const ModelContext& context, SampleTable& samples) {
    const Index channels = input_channels(context.problem);
    const Index nodes = context.problem.mesh.node_count();
    const std::span scaling = model_array(context.model, "input_scaling", 2 * channels);
    const SampleField& inputs = context.problem.inputs;
    return samples.add("inputs", {channels, nodes}, draw_at(context, inputs),
                       [=](Index sample, std::span<double> values) {
                         inputs.read(sample, values);
                         for (Index c = 0; c < channels; ++c) {
                           for (double& value : values.subspan(c * nodes, nodes))
                             value = (value - scaling[c]) / scaling[channels + c];
                         }
                       });
  }

  SampleTable::Field add_coordinates(SampleTable& samples) const {
    return samples.add("coordinates", {mesh_.node_count(), 3}, Draw::shared, [this](Index, std::span<double> values) {
      std::transform(mesh_.nodes.begin(), mesh_.nodes.end(), values.begin(), [](double x) { return 2 * x; });
    });
  }

  double force_unit_;
  double stress_unit_;
  Mesh mesh_;
  double length_unit_;
  Body body_;
  SampleTable::Field forces_{};
  std::optional<SampleTable::Field> fixed_;
  bool has_inputs_ = false;
  SampleTable::Field inputs_{};  ///< [C, N], or without inputs the coordinates [N, 3].
  std::optional<NodalNetwork> network_;
};

class EquilibriumObjective final : public Objective {
 public:
  EquilibriumObjective(const ModelContext& context, SampleTable& samples)
      : field_(context, samples),
        observed_(samples, "observed stress", context.problem.observed_stress, 6,
                  training_samples(context.problem, context.model.settings),
                  in_units(context.problem.observed_stress, field_.stress_unit())),
        own_loss_(context),
        delta_(context.model.settings.huber_delta.value_or(1)) {
    const std::vector<std::uint8_t>& fixed = context.problem.fixed;
    const auto held = std::count_if(fixed.begin(), fixed.end(), [](std::uint8_t flag) { return flag != 0; });
    equations_ = static_cast<double>(std::max<Index>(3 * context.problem.mesh.node_count() - held, 1));
  }

  BatchLoss loss(const Batch& batch) const override {
    const Tensor stress = field_.stress(batch);
    const Tensor internal = field_.assemble(stress);
    const Label label(batch.tape, "loss");
    const Tensor imbalance = sum(huber_loss(field_.residual(batch, internal), delta_));
    const Tensor loss = cast(imbalance, DType::float64) / equations_ + 0.5 * sum(observed_.misfit(batch, stress));
    return {own_loss_ ? loss + own_loss_({field_.stress_unit() * stress, field_.force_unit() * internal}) : loss};
  }

 private:
  StressField field_;
  Observations observed_;
  OwnLoss own_loss_;
  double delta_;
  double equations_;
};

class EquilibriumPrediction final : public Prediction {
 public:
  explicit EquilibriumPrediction(const ModelContext& context)
      : engine_(context.engine),
        nodes_(context.problem.mesh.node_count()),
        numbers_(context.problem.numbers),
        samples_(engine_, context.model.settings.precision, {1}, 0),
        field_(context, samples_),
        fields_(engine_.variable("stress, force and von Mises stress", Role::data, {10 * nodes_}, DType::float64)),
        squares_(engine_.variable("squared norms of residual and load", Role::data, {2}, DType::float64)),
        values_(10 * nodes_) {
    program_ = engine_.record("predict", [&](Tape& tape) {
      const Batch batch{tape, samples_};
      // In float64, so that the stored force is the assembly of the stored stress however graded the mesh.
      const Tensor stress = cast(field_.stress(batch), DType::float64);
      const Tensor internal = field_.assemble(stress);
      const auto flat = [](const Tensor& x) { return reshape(x, {-1}); };
      tape.assign(fields_, concatenate({field_.stress_unit() * flat(stress), field_.force_unit() * flat(internal),
                                        field_.stress_unit() * flat(von_mises(stress))},
                                       0));
      tape.assign(squares_, concatenate({flat(sum(square(field_.residual(batch, internal)))),
                                         flat(sum(square(cast(field_.applied(batch), DType::float64))))},
                                        0));
    });
  }

  SolveReport predict(SampleRange samples, std::optional<double> tolerance, ResultSink& results,
                      const Observer& observer) override {
    if (tolerance && std::isfinite(*tolerance))
      refuse("a tolerance needs an error bound, and a model of the equilibrium formulation has none");
    double residuals = 0;
    double loaded = 0;
    for (Index sample = samples.first; sample < samples.end; ++sample) {
      samples_.select(std::span(&sample, 1), std::span(&sample, 1));
      engine_.run(program_);
      std::array<double, 2> squares{};
      squares_.read(squares);
      if (!std::isfinite(squares[0])) {
        fail(Failure::computation, "the prediction for sample {} is not finite", numbers_[sample]);
      }
      if (squares[1] > 0) {
        residuals += std::sqrt(squares[0] / squares[1]);
        ++loaded;
      }
      fields_.read(values_);
      const std::span<const double> values = values_;
      results.add_sample({.sample = sample,
                          .internal_force = values.subspan(6 * nodes_, 3 * nodes_),
                          .stress = values.first(6 * nodes_),
                          .von_mises = values.last(nodes_)});
      if (observer.sample_done) observer.sample_done(sample + 1 - samples.first, samples.size());
    }
    SolveReport report{.samples = samples.size(), .unknowns = 6 * nodes_};
    if (loaded > 0) report.residual = residuals / loaded;
    return report;
  }

 private:
  Engine& engine_;
  Index nodes_;
  SampleNumbers numbers_;
  SampleTable samples_;
  StressField field_;
  Variable fields_;
  Variable squares_;
  std::vector<double> values_;
  Program program_{};
};

std::unique_ptr<Objective> equilibrium_objective(const ModelContext& context, SampleTable& samples) {
  return std::make_unique<EquilibriumObjective>(context, samples);
}

std::unique_ptr<Prediction> equilibrium_prediction(const ModelContext& context) {
  return std::make_unique<EquilibriumPrediction>(context);
}

}  // namespace

const FormulationParts equilibrium_formulation{calibrate_equilibrium, check_equilibrium_fit, equilibrium_objective,
                                               equilibrium_prediction};

}  // namespace fempinn::detail
