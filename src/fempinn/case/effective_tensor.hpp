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
  int iterations = 0;  ///< The total over all the loads.
  std::vector<Phase> phases;
  /// The engineering constants E1, E2, E3; nu12, nu13, nu23; and G12, G13, G23. They are empty unless the tensor is a
  /// stiffness with an inverse.
  std::vector<double> young, poisson, shear;
};

struct Homogenization {
  Unknown unknown = Unknown::displacement;
  std::vector<std::string> phase_names;
  std::vector<EffectiveTensor> samples;
  /// The samples whose gap is over the tolerance. Their bounds hold all the same.
  std::vector<FailedSample> failed_samples;
  Index voxels = 0;  ///< The size of the first sample, or 0 if it was solved as a mesh.
  double seconds = 0;
  std::size_t predicted_peak_bytes = 0, peak_resident_bytes = 0;  ///< The first is 0 for a mesh.
};

}  // namespace fempinn
