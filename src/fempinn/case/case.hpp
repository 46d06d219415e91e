#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <fempinn/case/settings.hpp>
#include <fempinn/core/sample_numbers.hpp>
#include <fempinn/fem/body_law.hpp>
#include <fempinn/fem/constraints/constraint.hpp>
#include <fempinn/mesh/mesh.hpp>
#include <fempinn/physics/element_laws.hpp>
#include <fempinn/physics/material.hpp>

namespace fempinn {

/// Values that may differ from sample to sample. They are fetched one sample at a time, so a case may be far larger
/// than memory. Copies share their source.
class SampleField {
 public:
  using Reader = std::function<void(Index sample, std::span<double> values)>;

  SampleField() = default;
  /// `size` values for each of `samples`. With one sample, they serve every sample of the case.
  SampleField(Index samples, Index size, Reader reader);
  /// Takes the values of an array [samples, size].
  explicit SampleField(std::vector<double> values, Index samples = 1);
  /// The same without a copy. The array has to outlive the field, and may change between commands.
  static SampleField view(std::span<const double> values, Index samples = 1);
  static SampleField view(std::span<const float> values, Index samples = 1);
  template <class Real>
  static SampleField view(std::vector<Real>&& temporary, Index samples = 1) = delete;

  explicit operator bool() const { return samples_ > 0; }
  Index samples() const { return samples_; }
  Index size() const { return size_; }
  bool varies() const { return samples_ > 1; }
  void read(Index sample, std::span<double> values) const;

 private:
  Index samples_ = 0;
  Index size_ = 0;
  Reader reader_;
};

/// A support that its source names, so that summaries can give its reaction.
struct NamedSupport {
  std::string name;
  std::vector<Index> dofs;  ///< Positions in Case::fixed.
};

/// A two-dimensional problem is solved on a slab: one layer of elements along z, as `slab_mesh` makes it.
enum class Plane { none, strain, stress };

struct Model;
struct OwnNetwork;

namespace detail {
struct LoadHistory;
}

/// A family of problems on one mesh, in any consistent units. Stresses are ordered xx, yy, zz, xy, yz, xz.
struct Case {
  std::string name = "the case";  ///< What messages call it: its file.
  Mesh mesh;

  SampleField young;                 ///< [E], and 0 in a void. Absent if the case has no material.
  std::vector<double> poisson;       ///< [E]
  std::optional<Material> material;  ///< For large deformation; without it the case is linear.
  std::vector<std::uint8_t> fixed;   ///< [N, 3], non-zero where the displacement is prescribed; may be empty.
  SampleField prescribed;            ///< [N, 3]; zero if absent, and wherever nothing is fixed.
  SampleField forces;                ///< [N, 3]; zero if absent.

  SampleField inputs;                 ///< [C, N], optional.
  SampleField observed_displacement;  ///< [N, 3], optional; NaN where there is no measurement.
  SampleField observed_stress;        ///< [N, 6], likewise.

  Settings settings;
  /// What the reader has to tell the user about how it understood the source, a line each.
  std::vector<std::string> notes;
  /// Every file that it was read from, so that no output takes the place of one.
  std::vector<std::string> sources;
  /// What reading a sample takes for a moment, as to expand a compressed chunk. The predicted peak includes it.
  std::size_t reading_bytes = 0;
  /// For the library's own use: what messages call the samples, if these are a share of a larger case.
  detail::SampleNumbers numbers;
  /// Optional. A dof that several have counts for the last, and held dofs that none has are grouped by the mesh.
  std::vector<NamedSupport> supports;
  /// [E, 6], optional, and only with a `material`: the pressure on each element's faces S1 to S6, which follows the
  /// face as it turns and stretches. A positive one pushes into the element.
  SampleField pressure;
  /// For the library's own use: the user's elements that this case lacks, and that its results have all the same.
  Index elements_left_out = 0;
  /// For the library's own use: the nodes at the end of this case's mesh that its results do not have.
  Index nodes_added = 0;
  /// [Q, 3], optional: the same loads as `forces`, on the quadratic mesh that linear tetrahedra and wedges are solved
  /// on. Problem files give it. In a sample whose `forces` are no multiple of these, it is not used.
  SampleField quadratic_forces;
  /// For the library's own use: displacements of the mesh that is solved, which `solve` only bounds and recovers the
  /// other fields of. A sample that starts with NaN is solved as usual.
  SampleField known_displacement;
  /// For the library's own use: whether the tolerance at large deformation is that of the error estimate.
  bool tolerance_is_of_error = false;

  /// For a scalar, `young` is the conductivity and there is no `poisson`. Its `fixed`, `prescribed`, `forces` (the heat
  /// that enters at each node) and `observed_displacement` have one value a node. Scalar `laws` imply it.
  Unknown unknown = Unknown::displacement;
  /// Optional, in the place of `young`, `poisson` and `material`. If `young` is given too, it is a factor on each
  /// element's law, and may differ by sample.
  ElementLaws laws;
  std::vector<Constraint> constraints;
  /// [E, 6], optional: a scalar's film coefficient on each element's faces. The ambient's part is among the `forces`.
  std::vector<double> film;
  /// [N], optional: what small-strain laws read as the temperature, and as the one before the first load.
  SampleField temperature;
  std::vector<double> initial_temperature;
  /// Optional: a scalar case of one sample on the same mesh, which is solved first and gives the `temperature`.
  std::shared_ptr<const Case> heat;
  Plane plane = Plane::none;
  /// The steps that come before this case's own, on the same mesh and with the same laws.
  std::vector<std::shared_ptr<const Case>> earlier_steps;
  /// A law with a state takes the load of a step in at least this many increments.
  int increments = 1;
  /// For the library's own use: the `laws` at rest, as in BodyLaw; and where the step before this one has ended.
  std::vector<double> anisotropy;
  std::shared_ptr<detail::LoadHistory> history;
  /// Optional, for `plan` and `run`.
  std::shared_ptr<const OwnNetwork> own_network;
  /// Optional, for `plan` and `run` in the energy formulation: a model, of any mesh, whose weights training starts
  /// from.
  std::shared_ptr<const Model> start;
  /// Likewise: cases on any meshes, all of whose samples the same network trains on. Of their settings, only those of
  /// the elements count.
  std::vector<std::shared_ptr<const Case>> further_cases;

  /// The most samples that any field has.
  Index samples() const;
};

/// Refuses a case whose sizes disagree, or that holds a value or a setting with no meaning, naming the dataset and the
/// sample, node or element. It reads every sample once.
void validate(const Case& problem);

}  // namespace fempinn
