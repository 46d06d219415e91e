#include <fempinn/surrogates/inverse/verdict.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace fempinn::detail {
namespace {

/// Ten times the tolerance of the solves.
constexpr double exact_noise = 1e-4;
/// Scores that noise reaches a few times in a hundred, and a few times in a hundred thousand.
constexpr double hinting_score = 2;
constexpr double certain_score = 4;
/// About so many markers, under three loads, give offsets of a third of an element those two scores.
constexpr Index markers_that_hint = 16;
constexpr Index markers_that_prove = 30;
/// A pattern is objected to only if it is over this part of the residual's mean square, and over this part of the
/// signal. Both lie above what the total variation left of right fits, with noise from 0 to 5%.
constexpr double harmless_share = 0.2;
constexpr double harmless_size = 2e-3;

bool is_harmful(const Evidence& evidence, double noise) {
  return evidence.score > certain_score && evidence.share > harmless_share &&
         noise * std::sqrt(evidence.share) > harmless_size;
}

}  // namespace

Verdict::Verdict(const Mesh& mesh, std::span<const double> residual, std::span<const double> displacement,
                 std::span<const double> noise)
    : noise_(noise.begin(), noise.end()), offsets_(marker_offsets(mesh, residual, displacement)) {
  const std::size_t size = mesh.nodes.size();
  for (std::size_t load = 0; load < noise.size(); ++load) {
    correlations_.push_back(neighbour_correlation(mesh, residual.subspan(load * size, size)));
    largest_noise_ = std::fmax(largest_noise_, noise[load]);
  }
  std::vector<bool> is_marker(mesh.node_count());
  for (std::size_t k = 0; k < residual.size(); ++k) {
    if (residual[k] != 0) is_marker[k % size / 3] = true;
  }
  markers_ = std::count(is_marker.begin(), is_marker.end(), true);
}

bool Verdict::is_exact() const { return largest_noise_ < exact_noise; }

bool Verdict::is_correlated() const {
  return std::ranges::any_of(correlations_, [](const Evidence& evidence) { return evidence.score > certain_score; });
}

bool Verdict::may_be_markers() const {
  return markers_ < markers_that_hint || (markers_ < markers_that_prove && offsets_.score > hinting_score);
}

std::optional<std::string> Verdict::objection() const {
  std::optional<std::size_t> worst;
  for (std::size_t load = 0; load < noise_.size(); ++load) {
    if (is_harmful(correlations_[load], noise_[load]) && (!worst || noise_[load] > noise_[*worst])) worst = load;
  }
  if (worst) {
    return fmt::format(
        "the fit leaves {:.2g}% of the measurements of sample {} unexplained, and that is more than noise: it is alike "
        "at neighbouring markers, with a correlation of {:.2f}. Check the loads, the supports and the order of the "
        "nodes, and that the mesh is fine enough",
        100 * noise_[*worst], *worst, correlations_[*worst].share);
  }
  if (!is_harmful(offsets_, largest_noise_)) return std::nullopt;
  return fmt::format(
      "the fit leaves up to {:.2g}% of the measurements unexplained, and that is more than noise: it follows the "
      "gradient of the displacement at each marker, as it does when markers lie off their nodes. Put a node where each "
      "marker is, or interpolate the measurements to the nodes",
      100 * largest_noise_);
}

}  // namespace fempinn::detail
