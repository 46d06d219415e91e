#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fempinn/mesh/mesh.hpp>
#include <fempinn/nn/network_kind.hpp>

namespace fempinn {

enum class Formulation { energy, equilibrium, inverse, reduced };
enum class OptimizerKind { adam, soap, lbfgs };
/// What to do where bodies touch without sharing nodes.
enum class Touching { join, separate, tie };
enum class Device { automatic, cpu, cuda };

/// What a user may choose. Whatever is left empty gets a default that suits the case.
struct Settings {
  std::optional<Formulation> formulation;
  std::optional<NetworkKind> network;
  std::optional<int> channels;
  std::optional<int> depth;
  std::optional<int> stages;

  std::optional<Index> steps;        ///< 0 leaves the network off.
  std::optional<double> time_limit;  ///< Seconds of training.
  std::optional<int> batch;
  std::optional<OptimizerKind> optimizer;
  std::optional<double> learning_rate;
  std::optional<double> huber_delta;     ///< In units of the root-mean-square applied force.
  std::optional<double> regularization;  ///< The weight of the total variation in `inverse`.
  std::optional<Index> held_out;
  std::optional<Index> checkpoint_every;  ///< Steps. Without it, checkpoints go by the clock.

  std::optional<ElementKind> element;
  std::optional<int> gauss_order;
  std::optional<double> tolerance;  ///< Of `solve` and `predict`: the relative error bound to reach.

  Device device = Device::automatic;
  std::string device_description;  ///< A file that describes the GPU to plan for; empty for the one here, or an H100.
  bool tf32 = true;                ///< Whether convolutions on a GPU may round their operands to TF32.
  int threads = 0;                 ///< 0 for every core.
  DType precision = DType::float32;
  std::uint64_t seed = 0;

  std::optional<std::size_t> memory;     ///< Caps predicted_peak_bytes.
  std::optional<std::size_t> workspace;  ///< Caps workspace_bytes.

  std::vector<std::string> fields;   ///< The result fields to compute and write, by name; all of them if it is empty.
  std::optional<Touching> touching;  ///< Without it, a mesh whose faces touch without sharing nodes is refused.

  /// The load steps, as factors on all loads and prescribed values. Without any, there is one step.
  std::vector<double> load_factors;

  bool compress = false;  ///< Whether the HDF5 files that are written are deflated.

  /// Sets one by the name and the text that a user would type. An unknown name or a bad value is an error.
  void set(std::string_view name, std::string_view value);
  /// The name and text of each one that differs from a new Settings; `set` takes them back.
  std::vector<std::pair<std::string, std::string>> chosen() const;
};

/// What a setting bears on. A trained model fixes those of `network` and `element`.
enum class SettingGroup { network, training, element, solving, resources };

struct SettingDescription {
  std::string name;
  SettingGroup group;
  std::string values;  ///< As "N" or "unet|cnn".
  std::string help;
};

/// Every name that Settings::set takes.
std::vector<SettingDescription> describe_settings();

const char* name_of(Formulation formulation);
const char* name_of(NetworkKind network);
const char* name_of(OptimizerKind optimizer);
const char* name_of(ElementKind element);

}  // namespace fempinn
