#include <fempinn/parametric/sampled/training/network_training.hpp>

#include <algorithm>
#include <cmath>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/nn/optimizer.hpp>
#include <fempinn/nn/schedule.hpp>
#include <fempinn/parametric/sampled/coordinate_network.hpp>
#include <fempinn/parametric/sampled/part.hpp>
#include <fempinn/parametric/sampled/reduced_loads.hpp>
#include <fempinn/train/checkpoints.hpp>

namespace fempinn::detail {
namespace {

/// These were tuned on a soft beam with ten parameters and 200 modes.
constexpr int usual_network_batch = 16;
constexpr Index network_steps_per_mode = 20, least_network_steps = 500;
constexpr double usual_network_rate = 4e-3;

}  // namespace

void train_network(TrainingContext& context, const Snapshots& snapshots, const Decomposition& found,
                   SampledBasis& basis) {
  const Settings& settings = context.settings();
  const Index steps = settings.steps.value_or(least_network_steps + network_steps_per_mode * basis.size());
  const Index batch = settings.batch.value_or(usual_network_batch), modes = basis.size();
  basis.scales = found.coordinates.rowwise().norm() / std::sqrt(snapshots.size());
  basis.scales.head(basis.lifts()).setZero();
  if (steps == 0) return;

  Engine engine(context.backend);
  Part part(engine, context.domain, basis.elements, batch, settings.precision, basis.weights);
  part.set_modes(basis.modes);
  CoordinateNetwork network(engine, context.domain.problem, basis, batch, settings.precision);
  const Variable lifts = engine.variable("coordinates of the lifts", Role::data, {batch, modes}, settings.precision);
  const Variable loads = engine.variable("reduced loads", Role::data, lifts.shape(), settings.precision);
  const Variable rate = engine.variable("learning rate", Role::optimizer, {}, settings.precision);
  const std::unique_ptr<Optimizer> optimizer = make_soap(engine, network.weights());
  const double least_work = 0.01 * snapshots.norms().squaredNorm() / static_cast<double>(snapshots.size());
  std::vector<Program> programs(optimizer->variant_count());
  for (int variant = 0; variant < std::ssize(programs); ++variant) {
    programs[variant] = engine.record("training step", [&](Tape& tape) {
      // The residual is the gradient of the potential energy. Each point's is taken relative to its own energy.
      const Tensor coordinates = tape.read(lifts) + network(tape);
      const Part::Forces forces = part.forces(part.expand(detach(coordinates)));
      const Tensor residual = part.project(forces.net) - tape.read(loads),
                   free = slice(residual, 1, basis.lifts(), modes);
      const Tensor pull = residual / (least_work + abs(forces.work) + sum(square(free), 1, Keep::axes));
      tape.backward(sum(coordinates * detach(where(equal(pull, pull), pull, 0))), network.weights());
      std::vector<Tensor> gradients;
      for (const Variable& weight : network.weights()) gradients.push_back(tape.gradient(weight));
      optimizer->update(gradients, tape.read(rate), variant);
    });
  }
  context.bind(engine);

  ReducedLoads reduced(context.domain, basis);
  std::vector<double> point = context.domain.problem.centre();
  PointScope scope(point);
  DenseVector coordinates(modes), forces(modes + std::ssize(context.domain.reaction_dofs));
  const double start = context.clock.seconds(), seconds = 0.95 * context.time_limit() - start;
  for (Index step = 0; step < steps; ++step) {
    stop_if_requested(context.observer);
    const double done = std::max((static_cast<double>(step) + 0.5) / static_cast<double>(steps),
                                 (context.clock.seconds() - start) / seconds);
    if (done >= 1 || seconds <= 0) break;
    for (Index slot = 0; slot < batch; ++slot) {
      draw_point(context.domain.problem, context.random, point);
      scope.set_point(point);
      reduced.evaluate(scope, coordinates, forces);
      part.load(slot, scope);
      network.load(slot, point);
      lifts.write(span_of(coordinates), slot * modes);
      loads.write(span_of(forces.head(modes)), slot * modes);
    }
    rate.write(std::array{settings.learning_rate.value_or(usual_network_rate) * warmup_decay(done)});
    engine.run(programs[optimizer->variant_of(step)]);
  }
  basis.network = network.read_weights();
}

}  // namespace fempinn::detail
