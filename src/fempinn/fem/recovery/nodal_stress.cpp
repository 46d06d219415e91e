#include <fempinn/fem/recovery/nodal_stress.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {
namespace {

/// The levels of one property among the elements of a side.
struct LevelRange {
  double low = std::numeric_limits<double>::infinity(), high = -low;

  LevelRange with(double level) const { return {std::min(low, level), std::max(high, level)}; }
  double width() const { return high - low; }
};

/// Orders stresses by von Mises' measure, and those with no shear by their pressure.
double severity(const Voigt<double>& s) { return squared_von_mises(s) + 1e-20 * trace(s) * trace(s); }

Voigt<double> voigt_at(const double* s) { return {s[0], s[1], s[2], s[3], s[4], s[5]}; }

void set_node(Index node, const Voigt<double>& value, double unit, std::span<double> stress,
              std::span<double> von_mises) {
  std::copy_n((unit * value).values, 6, &stress[6 * node]);
  von_mises[node] = unit * std::sqrt(squared_von_mises(value));
}

}  // namespace

NodalStress::NodalStress(const Mesh& mesh, const FaceTable& faces, std::span<const double> poisson,
                         std::span<const std::int32_t> regions)
    : mesh_(mesh), incidence_(incidence(mesh)), young_jumps_(mesh, faces) {
  if (std::ranges::adjacent_find(regions, std::not_equal_to()) != regions.end())
    regions_.assign(regions.begin(), regions.end());
  // Memory that is only reserved costs nothing unless materials meet.
  young_.reserve(mesh.element_count());
  sides_.reserve(incidence_.corners.size());
  side_counts_.reserve(mesh.node_count());
  if (std::adjacent_find(poisson.begin(), poisson.end(), std::not_equal_to()) == poisson.end()) return;
  // The ratio of the bulk to the shear modulus tells 0.49 from 0.499 as well as it does 0.2 from 0.3.
  std::vector<double> ratios(poisson.size());
  std::transform(poisson.begin(), poisson.end(), ratios.begin(), [](double nu) { return (1 + nu) / (1 - 2 * nu); });
  poisson_jumps_.emplace(mesh, faces).find(ratios);
  if (poisson_jumps_->are_ruled_out()) poisson_jumps_.reset();
}

std::size_t NodalStress::bytes(const Mesh& mesh) {
  return 2 * (Jumps::bytes(mesh) + sizeof(double) * mesh.element_count() +
              sizeof(std::int32_t) * (mesh.elements.size() + mesh.node_count() + 1));
}

void NodalStress::set_moduli(std::span<const double> young) {
  if (std::ranges::equal(young, young_)) return;
  young_.assign(young.begin(), young.end());
  young_jumps_.find(young);
  has_sides_ = false;
  if (young_jumps_.are_ruled_out() && !poisson_jumps_ && regions_.empty()) return;
  sides_.resize(incidence_.corners.size());
  side_counts_.resize(mesh_.node_count());
  for (Index node = 0; node < std::ssize(side_counts_); ++node) {
    side_counts_[node] = divide(node);
    has_sides_ = has_sides_ || side_counts_[node] > 1;
  }
}

int NodalStress::divide(Index node) {
  constexpr std::int32_t undecided = -1;
  const Index begin = incidence_.offsets[node], end = incidence_.offsets[node + 1];
  const bool may_jump = !young_jumps_.are_ruled_out();
  const auto level_at = [&](Index k) {
    return may_jump ? young_jumps_.level(mesh_.element_at(incidence_.corners[k])) : 0;
  };
  const double tolerance = may_jump ? young_jumps_.tolerance(node) : 0;
  LevelRange whole;
  for (Index k = begin; k < end; ++k) whole = whole.with(level_at(k));
  const bool is_one_side = !poisson_jumps_ && regions_.empty() && whole.width() <= tolerance;
  std::fill(sides_.begin() + begin, sides_.begin() + end, is_one_side ? 0 : undecided);
  if (is_one_side) return begin < end ? 1 : 0;

  int side = 0;
  for (Index left = end - begin; left > 0; ++side) {
    LevelRange young, poisson;
    std::optional<std::int32_t> region;
    for (Index k = begin; k < end; ++k) {
      if (sides_[k] != undecided) continue;
      const std::int32_t own = regions_.empty() ? 0 : regions_[mesh_.element_at(incidence_.corners[k])];
      if (region.value_or(own) != own) continue;
      const LevelRange wider = young.with(level_at(k));
      if (wider.width() > tolerance) continue;
      if (poisson_jumps_) {
        const LevelRange wider_poisson = poisson.with(poisson_jumps_->level(mesh_.element_at(incidence_.corners[k])));
        if (wider_poisson.width() > poisson_jumps_->tolerance(node)) continue;
        poisson = wider_poisson;
      }
      young = wider;
      region = own;
      sides_[k] = side;
      --left;
    }
  }
  return side;
}

void NodalStress::add(Index first, std::span<const double> corners, std::span<double> sums) const {
  const double* own = corners.data();
  for (const Index node : std::span(mesh_.elements).subspan(first * mesh_.width, corners.size() / 6)) {
    const Voigt<double> stress = voigt_at(own);
    own += 6;
    if (node != Mesh::no_node) std::copy_n((voigt_at(&sums[6 * node]) + stress).values, 6, &sums[6 * node]);
  }
}

void NodalStress::average(double unit, std::span<double> sums, std::span<double> von_mises) const {
  for (Index node = 0; node < std::ssize(von_mises); ++node) {
    const int count = incidence_.offsets[node + 1] - incidence_.offsets[node];
    set_node(node, 1.0 / std::max(count, 1) * voigt_at(&sums[6 * node]), unit, sums, von_mises);
  }
}

void NodalStress::average_sides(std::span<double> corners, double unit, std::span<double> stress,
                                std::span<double> von_mises) const {
  for (Index node = 0; node < std::ssize(side_counts_); ++node) {
    const auto for_corners = [&](int side, const auto& visit) {
      for (Index k = incidence_.offsets[node]; k < incidence_.offsets[node + 1]; ++k) {
        if (sides_[k] == side) visit(&corners[6 * Index{incidence_.corners[k]}]);
      }
    };
    Voigt<double> worst{};
    for (int side = 0; side < side_counts_[node]; ++side) {
      Voigt<double> sum{};
      int count = 0;
      for_corners(side, [&](const double* own) {
        sum += voigt_at(own);
        ++count;
      });
      const Voigt<double> mean = 1.0 / count * sum;
      if (side == 0 || severity(mean) > severity(worst)) worst = mean;
      for_corners(side, [value = unit * mean](double* own) { std::copy_n(value.values, 6, own); });
    }
    set_node(node, worst, unit, stress, von_mises);
  }
}

}  // namespace fempinn::detail
