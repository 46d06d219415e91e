#pragma once

#include <fempinn/physics/small_strain/continuum.hpp>

namespace fempinn::detail {

/// Where the last increment has left a sample, in the case's units. It is empty before the first.
struct LoadHistory {
  ElementHistory elements;
  std::vector<double> unknowns, internal_force;  ///< [N, 3]
  std::vector<double> temperature;               ///< [N], or empty.
  /// That increment's change of the unknowns, and what caused it: forces where they are free, and motions elsewhere.
  std::vector<double> change, cause;
  /// The largest norm of the forces, and the largest work, so far. Errors are relative to these, even after unloading.
  double force_scale = 0, work_scale = 0;

  /// Optional: some motions of the supports, as prescribed values. A step ends by giving each the work of the internal
  /// forces on it, and that work's derivatives along them all while the body stays in equilibrium.
  struct Probe {
    std::vector<double> motion;
    double work = 0;
    std::vector<double> stiffness;
  };
  std::vector<Probe> probes;
};

}  // namespace fempinn::detail
