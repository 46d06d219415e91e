#pragma once

#include <fempinn/core/function_ref.hpp>
#include <fempinn/core/thread_pool.hpp>
#include <fempinn/fem/element_matrices.hpp>
#include <fempinn/physics/element_laws.hpp>
#include <fempinn/physics/small_strain/law_element.hpp>
#include <optional>

namespace fempinn::detail {

/// What the elements of a body remember.
struct ElementHistory {
  std::vector<PointValues> state;  ///< The laws' state at the end of the last increment.
  std::vector<double> modes;       ///< [E, 9], or empty: the latest amplitudes of the incompatible modes.
};

/// A body's forces and tangent under scalar or small-strain laws of any kind, on the host and in the case's own units.
/// Nodal vectors are [N, 3]. The results are the same on any number of threads.
class Continuum {
 public:
  /// The moduli and temperatures of one sample.
  struct Conditions {
    std::span<const double> young;                             ///< [E]. Each law is scaled to it.
    std::span<const double> temperature, initial_temperature;  ///< [N], or empty for zeros.
  };
  struct Fields {
    std::vector<double> corner_stress, element_stress, element_energy;  ///< As in StressFields.
    std::vector<double> plastic_strain;                                 ///< [E], or empty if no law has that state.
  };
  /// What one thread needs to make element matrices.
  struct Workspace {
    LawElement element;
    UnitStiffness matrix;
  };

  /// All are borrowed. `rest` is the body as it is at rest.
  Continuum(const Mesh& mesh, const ElementRule& rule, const BodyLaw& rest, const ElementLaws& laws, int threads);

  /// The host memory of a Continuum, with a history and its fields.
  static std::size_t bytes(const Mesh& mesh, const ElementLaws& laws);
  static bool has_plastic_strain(const ElementLaws& laws);
  ElementHistory virgin_history() const;

  /// Says where and why, if a law has no meaning at these temperatures. Node n has temperature[stride n].
  std::optional<std::string> fault_at(std::span<const double> temperature, Index stride) const;

  /// Both are borrowed until the next call.
  void start(const Conditions& conditions, ElementHistory& history);

  /// The internal forces, those of the films among them. It leaves the laws' state as it is.
  void evaluate(std::span<const double> unknowns, std::span<double> forces);
  /// All that follows is at the unknowns last evaluated. An element's forces are [nodes, 3], or [nodes] for a scalar.
  std::span<const double> element_forces(Index element) const;
  /// Threads may call this at once.
  const UnitStiffness& tangent(Index element, Workspace& workspace) const;
  /// Adds the tangent times a vector that is zero at most nodes.
  void add_tangent_product(std::span<const double> vector, std::span<double> forces);
  /// The gradients of the internal forces' work on a motion, under laws with no state.
  struct Gradients {
    std::vector<double> unknowns, young, temperature;  ///< The last is empty for a scalar.
  };
  void pull_back(std::span<const double> motion, Gradients& gradients);
  /// Ends an increment: the laws' new state becomes their history.
  void commit(Fields* fields);

 private:
  void load(Index element, LawElement& own) const;
  void for_each_element(FunctionRef<void(Index, LawElement&)> visit);
  void add_films(Index element, std::span<const double> unknowns, double* sums) const;
  void sum_at_nodes(std::span<const double> corners, std::span<double> nodal, Index stride) const;
  std::span<double> modes_of(Index element) const;
  void recover(Index element, LawElement& own, Fields& fields) const;

  const Mesh& mesh_;
  ElementRule rule_;
  BodyLaw rest_;
  const ElementLaws& laws_;
  Index field_count_, state_stride_;
  ThreadPool pool_;
  std::vector<Workspace> workspaces_;
  std::vector<double> element_forces_;  ///< [E, width, 3]
  Conditions conditions_;
  ElementHistory* history_ = nullptr;
  std::span<const double> unknowns_;
};

}  // namespace fempinn::detail
