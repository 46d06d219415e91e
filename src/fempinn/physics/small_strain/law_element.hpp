#pragma once

#include <fempinn/fem/element_strains.hpp>
#include <fempinn/physics/law_formulas.hpp>

namespace fempinn::detail {

/// One element under a scalar or a small-strain law, on the host. A thread has one of its own.
class LawElement {
 public:
  /// What the element is made of, and what it has been through.
  struct Setting {
    const LawFormulas& law;
    std::span<const double> fields;
    double factor;                                             ///< It scales all that the law gives.
    double modulus;                                            ///< The modulus at rest, with that factor.
    std::span<const double> temperature, initial_temperature;  ///< At the mesh's nodes; empty for zeros.
    const PointValues* state;                                  ///< [groups of points, values of state]
  };

  /// `unknowns` are the mesh's, [N, 3].
  void load(const Mesh& mesh, Index element, ElementKind kind, const Setting& setting,
            std::span<const double> unknowns);
  /// Evaluates the law at these amplitudes of any incompatible modes, with or without its tangent.
  void respond(std::span<const double> modes, bool wants_tangent);
  /// The same, once it has moved the amplitudes to where they are in balance.
  void settle(std::span<double> modes);
  /// What the work of the nodal forces on a virtual motion is, and how it changes, while the modes stay in balance.
  struct Pullback {
    double work;
    std::span<const double> of_unknowns;  ///< For a scalar, without the part of its temperature.
    std::array<double, most_cell_nodes> of_temperature;
  };
  /// Finds it at these amplitudes of the modes, for a law with no state. `motion` is the mesh's, [N, 3].
  Pullback pull_back(std::span<const double> modes, std::span<const std::int32_t> nodes,
                     std::span<const double> motion);

  ElementStrains& strains() { return strains_; }
  /// These give the results of the latest `respond`. The forces are in the order of the columns of ElementStrains.
  std::span<const double> forces() const { return forces_; }
  std::span<const UnitTensor> tangents() const { return std::span(tangents_).first(strains_.points()); }
  Voigt<double> stress(int point) const;
  std::span<const PointValues> new_state() const { return new_state_; }

  /// A shifted copy of the last element keeps its strains, which agree only to rounding. This makes the next one
  /// independent of what came before.
  void forget() { known_ = -1; }

 private:
  void interpolate_temperature(std::span<const std::int32_t> nodes, std::span<const double> nodal, int stride,
                               ElementKind kind, std::array<double, 32>& values) const;
  void gather(std::span<const std::int32_t> nodes, std::span<const double> nodal, std::vector<double>& own) const;
  int set_inputs(int first, const double* strains);
  void pull_back_points(std::span<double> of_temperatures);
  std::array<double, ElementStrains::most_modes> balancing_step();
  double modes_work(std::span<const double> direction) const;

  ElementStrains strains_;
  Index known_ = -1;  ///< The element whose strains those are.
  ElementKind known_kind_{};
  const LawFormulas* law_ = nullptr;
  const PointValues* state_ = nullptr;
  double factor_ = 1, modulus_ = 1;
  std::vector<double> unknowns_, forces_, motion_;
  std::vector<PointValues> inputs_, values_, new_state_;
  std::array<std::array<double, 32>, 2> temperatures_{};  ///< At the points: the present one, and the initial one.
  std::array<double, 6 * most_cell_points> stresses_{};
  std::array<UnitTensor, most_cell_points> tangents_{};
};

}  // namespace fempinn::detail
