#pragma once

#include <array>
#include <cstdint>
#include <span>

#include <fempinn/core/random.hpp>

namespace fempinn::detail {

/// The random numbers of one sample, which depend on no other sample. `stream` tells apart the quantities that a
/// sample draws (its stiffness, its loads).
Random sample_random(std::uint64_t seed, Index sample, std::uint64_t stream = 0);

/// A smooth random function of position, of zero mean and unit variance: a sum of plane waves whose root-mean-square
/// wavenumber is 2 pi / `wavelength`.
class RandomField {
 public:
  RandomField(Random& random, double wavelength);

  /// The value at a point, which is given by its three coordinates.
  double operator()(const double* point) const;

 private:
  struct Wave {
    std::array<double, 3> wavenumber;
    double phase;
  };
  std::array<Wave, 16> waves_;
};

/// Multiplies `young` [E] by a smooth two-phase pattern over the element `centres` [E, 3]. The factors lie between
/// 1 / sqrt(contrast) and sqrt(contrast), and the pattern repeats about three times in `length`.
void vary_stiffness(Random& random, std::span<const double> centres, double length, double contrast,
                    std::span<double> young);

}  // namespace fempinn::detail
