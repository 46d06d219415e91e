#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <fempinn/case/settings.hpp>
#include <fempinn/mesh/mesh.hpp>

namespace fempinn {

/// The fields of one sample, in the case's units and order. Those that a formulation does not have are empty.
struct SampleResult {
  Index sample = 0;
  std::span<const double> displacement;    ///< [N, 3]
  std::span<const double> reaction;        ///< [N, 3]
  std::span<const double> internal_force;  ///< [N, 3]
  std::span<const double> stress;          ///< [N, 6]
  std::span<const double> von_mises;       ///< [N]
  std::span<const double> modulus;         ///< [E], the sample's Young's modulus.
  std::span<const double> error_density;   ///< [E], each element's part of error_bound squared, over its volume.
  std::optional<double> error_bound;
  /// For large deformation, where nothing is guaranteed, this takes the place of error_bound.
  std::optional<double> error_estimate;
  std::span<const double> element_stress;  ///< [E, 6], the mean over each element's volume.
  std::span<const double> element_energy;  ///< [E], each element's strain energy.
  /// These two are empty unless materials meet. A corner that is not on its node's most stressed side has a row of
  /// `side_stress` [S, 6] for its nodal stress. `corner_sides` [E, width] has that row, and -1 at any other corner.
  std::span<const double> side_stress;
  std::span<const std::int32_t> corner_sides;
  /// An estimate, not a bound, of the mesh's own relative error in the energy norm.
  std::optional<double> discretization_estimate;

  std::span<const double> temperature;     ///< [N]: a scalar unknown.
  std::span<const double> heat_flux;       ///< [N, 3]
  std::span<const double> heat_reaction;   ///< [N]: the heat that enters at each support.
  std::span<const double> plastic_strain;  ///< [E], the mean equivalent one.
  /// 0 for the last step. The earlier ones come before it, and are counted from 1.
  int step = 0;
};

/// A SampleResult that owns its values.
struct OwnedSample {
  Index sample = 0;
  std::vector<double> displacement, reaction, internal_force, stress, von_mises, modulus, error_density;
  std::optional<double> error_bound, error_estimate;
  std::vector<double> element_stress, element_energy;
  std::optional<double> discretization_estimate;
  std::vector<double> temperature, heat_flux, heat_reaction, plastic_strain;
  int step = 0;
};

struct HistoryRow {
  double loss;
  std::size_t resident_bytes;
  std::size_t device_bytes;  ///< 0 on the CPU.
  /// In `energy`, whose loss hides its progress: the relative size of the residual that the stages leave.
  std::optional<double> residual;
};

/// All that `predict` needs, as plain data.
struct Model {
  struct Array {
    Shape shape;
    std::vector<double> values;
  };

  Settings settings;  ///< The settings of the network and the elements, with their defaults filled in.
  Mesh mesh;
  std::map<std::string, Array> arrays;  ///< Weights, scales and the reference body. Names may hold slashes.
  std::string material = "linear";      ///< The name of the material that it was trained with.
  std::vector<std::string> sources;     ///< The files that it was read from, which no prediction may replace.
};

namespace detail {
/// A model has this array if it is for other physics than one isotropic material on plain supports.
inline constexpr const char* further_physics_array = "reference/physics";
/// A model has this array if it also predicts for meshes and supports that it was not trained on.
inline constexpr const char* any_mesh_array = "any_mesh";
}  // namespace detail

/// Takes results as they are made, so that no command holds more than a batch of them.
class ResultSink {
 public:
  virtual ~ResultSink() = default;
  /// The spans of the result last only for this call.
  virtual void add_sample(const SampleResult& result) = 0;
  /// Takes a row for each of the next training steps, in order.
  virtual void add_history(std::span<const HistoryRow> /*rows*/) {}
  virtual void set_model(const Model& /*model*/) {}
  /// This is called before any work, with the number of samples to come. A sink that keeps their fields in memory
  /// returns true, and the budget then counts them.
  virtual bool will_keep(Index /*samples*/) { return false; }
};

}  // namespace fempinn
