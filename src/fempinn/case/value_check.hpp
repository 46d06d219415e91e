#pragma once

#include <optional>
#include <span>
#include <vector>

#include <fempinn/case/case.hpp>

namespace fempinn::detail {

enum class Quantity {
  young,
  poisson,
  prescribed,
  force,
  quadratic_force,
  pressure,
  temperature,
  input,
  observed_displacement,
  observed_stress
};

/// [N]: whether an element or a constraint has the node, so that it can carry a force.
std::vector<bool> carrying_nodes(const Case& problem);

/// Refuses a value that has no meaning on a case's mesh and supports, naming its node or element.
class ValueCheck {
 public:
  /// The case is borrowed. Its mesh is valid, and its supports have the mesh's size.
  explicit ValueCheck(const Case& problem);

  /// Checks one sample's values, which messages call `name`. It allocates only to refuse.
  void operator()(const char* name, Quantity quantity, std::span<const double> values,
                  std::optional<Index> sample = {}) const;

 private:
  /// What is wrong with a value, or null if nothing is.
  const char* fault_of(Quantity quantity, Index position, double value) const;
  std::string place_of(Quantity quantity, Index position) const;

  const Case& problem_;
  std::vector<bool> used_nodes_;
  std::vector<bool> plane_nodes_;  ///< The nodes that cannot move along z. A reference point may turn about z.
};

}  // namespace fempinn::detail
