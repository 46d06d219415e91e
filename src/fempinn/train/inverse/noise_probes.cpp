#include <fempinn/train/inverse/noise_probes.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

#include <fempinn/core/random.hpp>

namespace fempinn::detail {
namespace {

/// A standard deviation from so many probes has a scatter of 9%.
constexpr int probe_count = 64;
/// A normal deviate exceeds this once in ten thousand.
constexpr double broad_structure_score = 3.7;
/// The chance that noise takes some one element over the threshold.
constexpr double local_structure_chance = 1e-3;

double probe_sign(Random& random) { return random.bits() % 2 == 0 ? 1 : -1; }

void flip_at_random(std::span<double> values, Index nodes, Independent independent, Random& random) {
  for (Index node = 0; node < nodes; ++node) {
    const double of_marker = probe_sign(random);
    for (Index first = 3 * node; first < std::ssize(values); first += 3 * nodes) {
      for (double& value : values.subspan(first, 3)) {
        value *= independent == Independent::markers ? of_marker : probe_sign(random);
      }
    }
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

bool shows_structure(const Mesh& mesh, std::span<const double> residual, const BulkResponse& bulk,
                     Independent independent, PullOf pull_of) {
  const Index elements = mesh.element_count();
  Random random(1);
  std::vector<double> probe(residual.size());
  const auto squared_pull = [&](bool is_flipped) {
    std::copy(residual.begin(), residual.end(), probe.begin());
    if (is_flipped) flip_at_random(probe, mesh.node_count(), independent, random);
    bulk.project(probe);
    std::vector<double> pull = pull_of(probe);
    for (double& value : pull) value *= value;
    return pull;
  };
  const std::vector<double> found = squared_pull(false);
  std::vector<std::vector<double>> of_noise(probe_count);
  std::vector<double> variances(elements);
  for (std::vector<double>& squares : of_noise) {
    squares = squared_pull(true);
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
  std::vector<double> probe(loads * mesh.nodes.size(), 1);
  std::vector<double> values(mesh.element_count(), least_information);
  for (int k = 0; k < probe_count; ++k) {
    flip_at_random(probe, mesh.node_count(), Independent::values, random);
    const std::vector<double> pull = pull_of(probe);
    for (std::size_t element = 0; element < values.size(); ++element) {
      values[element] += pull[element] * pull[element] / probe_count;
    }
  }
  for (double& value : values) value = 1 / std::sqrt(value);
  return values;
}

std::size_t noise_probe_bytes(const Mesh& mesh, Index loads) {
  return sizeof(double) * (loads * mesh.nodes.size() + (probe_count + 3) * mesh.element_count());
}

}  // namespace fempinn::detail
