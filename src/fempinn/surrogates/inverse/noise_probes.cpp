#include <fempinn/surrogates/inverse/noise_probes.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

namespace fempinn::detail {
namespace {

/// A standard deviation from so many probes has a scatter of 9%.
constexpr int probe_count = 64;
/// A normal deviate exceeds this once in ten thousand.
constexpr double broad_structure_score = 3.7;
/// The chance that noise takes some one element over the threshold.
constexpr double local_structure_chance = 1e-3;

double probe_sign(Random& random) { return random.bits() % 2 == 0 ? 1 : -1; }

/// Noise whose variance is that of its axis, times 1 - share + share u^2 for a displacement u of mean square 1.
struct NoiseModel {
  double share;
  std::array<double, 3> variances{};
  double misfit = 0;  ///< Twice the negative logarithm of the likelihood, less a constant.

  NoiseModel(double share, std::span<const double> residual, std::span<const double> u) : share(share) {
    std::array<double, 3> counts{};
    for (std::size_t k = 0; k < residual.size(); ++k) {
      if (residual[k] == 0) continue;
      variances[k % 3] += (residual[k] * residual[k] / growth(u[k]) - variances[k % 3]) / ++counts[k % 3];
      misfit += std::log(growth(u[k]));
    }
    for (int axis = 0; axis < 3; ++axis) misfit += counts[axis] > 0 ? counts[axis] * std::log(variances[axis]) : 0;
  }

  double growth(double u) const { return 1 - share + share * u * u; }
};

void normalise_each_load(std::span<double> displacement, std::size_t size) {
  for (; !displacement.empty(); displacement = displacement.subspan(size)) {
    const std::span u = displacement.first(size);
    const double mean_square = std::inner_product(u.begin(), u.end(), u.begin(), 0.0) / static_cast<double>(size);
    for (double& value : u) value = mean_square > 0 ? value / std::sqrt(mean_square) : 0;
  }
}

/// The normal deviate of a sum of squares with this mean and variance, by Wilson and Hilferty's cube root.
double score_of_squares(double sum, double mean, double variance) {
  const double spread = variance / (9 * mean * mean);
  return (std::cbrt(sum / mean) - 1 + spread) / std::sqrt(spread);
}

/// The square of Student's t that the largest of so many exceeds with at most `local_structure_chance`.
double largest_square_of_noise(Index elements) {
  const double bound = 2 * std::log(static_cast<double>(elements) / local_structure_chance);
  const double normal_square = bound - std::log(std::numbers::pi * bound / 2);
  return probe_count * std::expm1(normal_square / (probe_count - 1));
}

}  // namespace

NoiseSource value_noise(const Mesh& mesh, std::span<const double> residual, std::vector<double> displacement) {
  normalise_each_load(displacement, mesh.nodes.size());
  NoiseModel model(0, residual, displacement);
  for (const double share : {0.5, 0.9, 0.99}) {
    if (const NoiseModel other(share, residual, displacement); other.misfit < model.misfit) model = other;
  }
  std::vector<double> deviations = std::move(displacement);
  for (std::size_t k = 0; k < deviations.size(); ++k) {
    deviations[k] = residual[k] != 0 ? std::sqrt(model.variances[k % 3] * model.growth(deviations[k])) : 0;
  }
  return [deviations = std::move(deviations)](Random& random, std::span<double> noise) {
    for (std::size_t k = 0; k < noise.size(); ++k) noise[k] = deviations[k] > 0 ? deviations[k] * random.normal() : 0;
  };
}

NoiseSource marker_noise(const Mesh& mesh, std::span<const double> residual) {
  return [size = mesh.nodes.size(), residual](Random& random, std::span<double> noise) {
    for (std::size_t marker = 0; marker < size; marker += 3) {
      const double sign = probe_sign(random);
      for (std::size_t first = marker; first < noise.size(); first += size) {
        for (std::size_t k = first; k < first + 3; ++k) noise[k] = sign * residual[k];
      }
    }
  };
}

bool shows_structure(std::span<const double> residual, const BulkResponse& bulk, const NoiseSource& noise,
                     PullOf pull_of) {
  std::vector<double> probe(residual.begin(), residual.end());
  const auto squared_pull = [&] {
    bulk.project(probe);
    std::vector<double> pull = pull_of(probe);
    for (double& value : pull) value *= value;
    return pull;
  };
  const std::vector<double> found = squared_pull();
  const Index elements = std::ssize(found);
  Random random(1);
  std::vector<std::vector<double>> of_noise(probe_count);
  std::vector<double> variances(elements);
  for (std::vector<double>& squares : of_noise) {
    noise(random, probe);
    squares = squared_pull();
    for (Index element = 0; element < elements; ++element) variances[element] += squares[element] / probe_count;
  }

  // A broad feature shows in the sum over the elements, and a small one in the largest.
  struct Summary {
    double sum = 0, largest = 0;
  };
  const auto summary_of = [&](const std::vector<double>& squares) {
    Summary summary;
    for (Index element = 0; element < elements; ++element) {
      const double standard = variances[element] > 0 ? squares[element] / variances[element] : 0;
      summary = {summary.sum + standard, std::max(summary.largest, standard)};
    }
    return summary;
  };
  double mean = 0, mean_square = 0;
  for (const std::vector<double>& squares : of_noise) {
    const double sum = summary_of(squares).sum;
    mean += sum / probe_count;
    mean_square += sum * sum / probe_count;
  }
  const Summary summary = summary_of(found);
  // The variances were fitted to the probes, and so any other pull looks larger by this factor.
  constexpr double unfitted = probe_count / (probe_count - 2.0);
  return summary.largest > largest_square_of_noise(elements) ||
         score_of_squares(summary.sum / unfitted, mean, mean_square - mean * mean) > broad_structure_score;
}

std::vector<double> modulus_uncertainty(const Mesh& mesh, Index loads, PullOf pull_of) {
  // The mean square of the pull of white noise is the diagonal of the Fisher information.
  constexpr double least_information = 1e-12;
  Random random(1);
  std::vector<double> probe(loads * mesh.nodes.size());
  std::vector<double> values(mesh.element_count(), least_information);
  for (int k = 0; k < probe_count; ++k) {
    for (double& value : probe) value = probe_sign(random);
    const std::vector<double> pull = pull_of(probe);
    for (std::size_t element = 0; element < values.size(); ++element) {
      values[element] += pull[element] * pull[element] / probe_count;
    }
  }
  for (double& value : values) value = 1 / std::sqrt(value);
  return values;
}

std::size_t noise_probe_bytes(const Mesh& mesh, Index loads) {
  return sizeof(double) * (2 * loads * mesh.nodes.size() + (probe_count + 3) * mesh.element_count());
}

}  // namespace fempinn::detail
