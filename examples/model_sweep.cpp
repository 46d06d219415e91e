// A hyperparameter search that leaves nothing behind: 200 LSTM-to-linear models, one after another, learn the stress
// history of a viscoelastic solid from its strain history. It fails if resident memory after the last model is more
// than 2 MB from that after the tenth.
//
//     model_sweep [--device cpu|cuda] [--threads N] [--models N] [--steps N]
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

#include <fempinn/tensors.hpp>

#include "command_line.hpp"

namespace {

using namespace fempinn;

constexpr Index length = 50;
constexpr double allowed_growth_bytes = 2e6;

/// Histories as [length, batch, 1].
struct Histories {
  std::vector<float> strain, stress;
};

/// A standard linear solid: a spring beside a Maxwell arm, under strain that ramps and holds at random. Time is in
/// steps, and the update is exact for strain that is linear within each.
Histories simulate(Index batch, Random& random) {
  constexpr double long_term_modulus = 0.5, arm_modulus = 1.5, relaxation_time = 6;
  const double decay = std::exp(-1 / relaxation_time);
  Histories histories{std::vector<float>(length * batch), std::vector<float>(length * batch)};
  for (Index sequence = 0; sequence < batch; ++sequence) {
    double strain = 0, rate = 0, arm_stress = 0;
    for (Index t = 0; t < length; ++t) {
      if (t == 0 || random.uniform() < 0.2) rate = random.uniform() < 0.4 ? 0 : (random.uniform(-1, 1) - strain) / 5;
      strain += rate;
      arm_stress = decay * arm_stress + arm_modulus * relaxation_time * (1 - decay) * rate;
      histories.strain[t * batch + sequence] = static_cast<float>(strain);
      histories.stress[t * batch + sequence] = static_cast<float>(long_term_modulus * strain + arm_stress);
    }
  }
  return histories;
}

struct Trial {
  Index hidden, batch;
  double learning_rate;
};

/// Trains one model, and returns its relative error on histories that it has not seen. All its memory goes with the
/// engine.
double train(const std::shared_ptr<Backend>& backend, const Trial& trial, Index steps, Random& random) {
  Engine engine(backend);
  Parameters parameters(engine, DType::float32, random.bits());
  const Lstm lstm(parameters, "lstm", 1, trial.hidden);
  const Linear linear(parameters, "linear", trial.hidden, 1);
  const std::unique_ptr<Optimizer> adam = make_adam(engine, parameters.all(), {.square_decay = 0.95});

  const Variable strain = engine.variable("strain", Role::data, {length, trial.batch, 1}, DType::float32);
  const Variable stress = engine.variable("stress", Role::data, strain.shape(), DType::float32);
  const Variable rate = engine.variable("learning rate", Role::optimizer, {}, DType::float32);
  const Variable error = engine.variable("error", Role::data, {}, DType::float32);

  const auto misfit = [&](Tape& tape) { return mean(square(linear(lstm(tape.read(strain))) - tape.read(stress))); };
  const Program update = engine.record("update", [&](Tape& tape) {
    tape.backward(misfit(tape), parameters.all());
    std::vector<Tensor> gradients;
    for (const Variable& weight : parameters.all()) gradients.push_back(tape.gradient(weight));
    adam->update(gradients, tape.read(rate));
  });
  const Program evaluate = engine.record("evaluate", [&](Tape& tape) {
    const NoGradient constant(tape);
    tape.assign(error, sqrt(misfit(tape) / mean(square(tape.read(stress)))));
  });

  const auto run_on_new_histories = [&](Program program) {
    const Histories histories = simulate(trial.batch, random);
    strain.write(histories.strain);
    stress.write(histories.stress);
    engine.run(program);
  };
  for (Index step = 0; step < steps; ++step) {
    rate.write(
        std::array{trial.learning_rate * warmup_decay((static_cast<double>(step) + 0.5) / static_cast<double>(steps))});
    run_on_new_histories(update);
  }
  run_on_new_histories(evaluate);
  return error.item();
}

int run_example(int argc, char** argv) {
  const example::CommandLine line(argc, argv, {{"--models", "200"}, {"--steps", "100"}});
  const Index models = line.count("--models");
  const Index baseline_model = std::min<Index>(10, models);
  const std::shared_ptr<Backend> backend = open_backend(line.settings);
  std::printf("device %s (%s)\n\nmodel  hidden  batch  learning rate  stress error  resident MB\n", backend->name(),
              backend->description().c_str());

  Random random(line.settings.seed);
  std::vector<double> errors(models);
  double baseline = 0, resident = 0;
  for (Index model = 1; model <= models; ++model) {
    const Trial trial{8 + random.below(57), 8 + random.below(25), random.uniform(0.02, 0.05)};
    errors[model - 1] = train(backend, trial, line.count("--steps"), random);
    resident = example::resident_bytes("VmRSS:");
    if (model == baseline_model) baseline = resident;
    if (model % 10 != 0 && model != models) continue;
    std::printf("%5ld  %6ld  %5ld  %13.3f  %11.1f%%  %11.2f\n", model, trial.hidden, trial.batch, trial.learning_rate,
                100 * errors[model - 1], 1e-6 * resident);
  }

  std::sort(errors.begin(), errors.end());
  std::printf("\nstress error: best %.1f%%, median %.1f%%, worst %.1f%%\n", 100 * errors.front(),
              100 * errors[models / 2], 100 * errors.back());
  std::printf("resident memory: %.2f MB after model %ld, %.2f MB after model %ld (%+.2f MB)\n", 1e-6 * baseline,
              baseline_model, 1e-6 * resident, models, 1e-6 * (resident - baseline));
  return std::abs(resident - baseline) <= allowed_growth_bytes ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) { return example::guarded(run_example, argc, argv); }
