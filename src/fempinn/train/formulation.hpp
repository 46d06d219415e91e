// What a formulation gives the training loop and the commands. To add one, fill in FormulationParts in a folder of
// surrogates, and name it in the list there. Planning, budgets, streaming, checkpoints and ranks come with that. One
// that does not go by batches, such as `inverse`, brings a Training of its own in the place of a loss.
#pragma once

#include <memory>

#include <fempinn/case/case.hpp>
#include <fempinn/case/report.hpp>
#include <fempinn/case/sample_range.hpp>
#include <fempinn/nn/network.hpp>
#include <fempinn/train/sample_table.hpp>

namespace fempinn::detail {

/// How samples come to a prediction.
enum class SampleSource {
  whole_case,
  caller,  ///< The case has one sample, whose values the caller changes from one prediction to the next.
};

/// What a formulation builds on. All of it outlives what is built.
struct ModelContext {
  const Case& problem;
  const Model& model;
  Engine& engine;
  Parameters& parameters;
  SampleSource source = SampleSource::whole_case;
};

/// Sums over a batch's samples, as float64 scalars.
struct BatchLoss {
  Tensor loss;
  Tensor residual;  ///< For HistoryRow::residual; it may be empty.
};

class Objective {
 public:
  virtual ~Objective() = default;
  virtual BatchLoss loss(const Batch& batch) const = 0;
};

/// Its constructor records its programs, and its methods run them. Only the first sample makes `predict` allocate.
class Prediction {
 public:
  virtual ~Prediction() = default;
  /// It iterates on from each prediction as Goal::of_prediction says. For a whole case it stops before a sample where
  /// that would take longer than a solve, and the report then has fewer samples.
  virtual SolveReport predict(SampleRange samples, std::optional<double> tolerance, ResultSink& results,
                              const Observer& observer) = 0;
  /// Sets the network beside the other ways to the same answer, if there are any.
  virtual std::vector<MethodFigures> compare(SampleRange /*samples*/) { return {}; }
};

/// How a step is arranged to fit in memory.
struct StepLayout {
  int batch_parts = 1;  ///< Gradients are accumulated over so many parts of the batch.
  bool streams_samples = false;
};

class StepLog;

/// What finds a model's unknowns, on an engine of its own. Nothing is allocated before `train`.
class Training {
 public:
  virtual ~Training() = default;
  virtual Engine& engine() = 0;
  virtual const Parameters& parameters() const = 0;
  virtual StepLayout layout() const { return {}; }
  /// False where the formulation has nothing to learn from this case.
  virtual bool has_objective() const { return true; }
  /// Runs to the end of the schedule, and fills in the report's steps, times and loss.
  virtual void train(StepLog& log, RunReport& report) = 0;
  /// Gives the model what `train` found.
  virtual void save(Model& model) const = 0;
};

struct FormulationParts {
  /// Checks that the case suits the formulation, and adds to the model its units and all else but the weights.
  void (*calibrate)(const Case& problem, Model& model, const Observer& observer);
  /// Refuses a case, on the model's mesh, that the model was not made for.
  void (*check_fit)(const Case& problem, const Model& model);
  /// Null where there is nothing to learn.
  std::unique_ptr<Objective> (*objective)(const ModelContext& context, SampleTable& samples);
  std::unique_ptr<Prediction> (*prediction)(const ModelContext& context);
  /// If there is a slower method that may take less memory: changes the model to it, and returns a line that says so.
  const char* (*use_less_memory)(Model& model) = nullptr;
  /// For one that does not go by batches: takes the place of `objective` and of the usual training loop.
  std::unique_ptr<Training> (*training)(const Case& problem, const Model& model,
                                        const std::shared_ptr<Backend>& backend) = nullptr;
  /// Whether `solve` meets the case's tolerance sooner than a prediction does, and is to take its place.
  bool (*yields_to_solve)(const Case& problem, const Model& model) = nullptr;
};

/// It is defined in surrogates/list.cpp.
const FormulationParts& formulation_of(const Model& model);

/// The network that the model's settings ask for.
NetworkOptions network_options(const Model& model, Index inputs, Index outputs);

/// The model's array of this name, which must hold `size` values unless that is negative.
std::span<const double> model_array(const Model& model, std::string_view name, Index size = -1);

/// Gives the model the case's supports, Poisson's ratios and material, so that it can predict without the case.
void keep_body(const Case& problem, Model& model);
/// Refuses a case that differs from that one in its `further_physics`.
void check_further_physics(const Case& problem, const Model& model);

/// The number of input channels that the model was trained on, or 0 if it takes none.
Index input_channels(const Model& model);

/// Copies the weights into the model, or out of it.
void save_weights(const Parameters& parameters, Model& model);
void load_weights(const Model& model, const Parameters& parameters);

}  // namespace fempinn::detail
