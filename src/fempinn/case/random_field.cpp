#include <fempinn/case/random_field.hpp>

#include <cmath>
#include <numbers>

namespace fempinn::detail {

Random sample_random(std::uint64_t seed, Index sample, std::uint64_t stream) {
  // Each part is hashed in turn: states that differ by a small sum would give shifted copies of one sequence.
  const std::uint64_t of_sample = Random(Random(seed).bits() ^ static_cast<std::uint64_t>(sample)).bits();
  return Random(Random(of_sample ^ stream).bits());
}

RandomField::RandomField(Random& random, double wavelength) {
  const double deviation = 2 * std::numbers::pi / wavelength / std::numbers::sqrt3;
  for (Wave& wave : waves_) {
    for (double& component : wave.wavenumber) component = deviation * random.normal();
    wave.phase = random.uniform(0, 2 * std::numbers::pi);
  }
}

double RandomField::operator()(const double* point) const {
  double sum = 0;
  for (const auto& [k, phase] : waves_) sum += std::cos(k[0] * point[0] + k[1] * point[1] + k[2] * point[2] + phase);
  return sum * std::sqrt(2.0 / static_cast<double>(waves_.size()));
}

void vary_stiffness(Random& random, std::span<const double> centres, double length, double contrast,
                    std::span<double> young) {
  const RandomField field(random, length / 3);
  for (std::size_t element = 0; element < young.size(); ++element) {
    young[element] *= std::pow(contrast, std::tanh(2 * field(&centres[3 * element])) / 2);
  }
}

}  // namespace fempinn::detail
