#pragma once

#include <string>
#include <vector>

#include <fempinn/case/report.hpp>
#include <fempinn/fem/body_law.hpp>

namespace fempinn {

/// The effective stiffness [6, 6] of a periodic cell, for engineering shears, or its conductivity [3, 3].
struct EffectiveTensor {
  /// The part of the cell that one material has. Its means are [loads, components], under each unit mean strain or
  /// gradient. The stress of a scalar is minus its flux.
  struct Phase {
    double fraction = 0;
    std::vector<double> strain, stress;
  };

  int size = 0;
  /// The tensor of the exact finite-element solution lies between `lower` and `upper`, as a quadratic form.
  std::vector<double> value, lower, upper;
  double gap = 0;      ///< The largest share of the upper form by which the lower falls short of it.
  int iterations = 0;  ///< Of all the loads together.
  std::vector<Phase> phases;
  /// Of a stiffness with an inverse: E1, E2, E3; nu12, nu13, nu23; and G12, G13, G23. Otherwise they are empty.
  std::vector<double> young, poisson, shear;
};

struct Homogenization {
  Unknown unknown = Unknown::displacement;
  std::vector<std::string> phase_names;
  std::vector<EffectiveTensor> samples;
  /// Those whose gap is over the tolerance. Their bounds hold all the same.
  std::vector<FailedSample> failed_samples;
  Index voxels = 0;  ///< Of the first sample, if it was solved with no mesh.
  double seconds = 0;
  std::size_t predicted_peak_bytes = 0, peak_resident_bytes = 0;  ///< The first is 0 for a mesh.
};

}  // namespace fempinn
