#include <fempinn/fem/recovery/nodal_stress.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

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

}  // namespace

NodalStress::NodalStress(const Mesh& mesh, const FaceTable& faces, std::span<const double> poisson)
    : incidence_(incidence(mesh)),
      young_jumps_(mesh, faces),
      young_(mesh.element_count()),
      sides_(incidence_.corners.size()),
      side_counts_(mesh.node_count()) {
  if (std::adjacent_find(poisson.begin(), poisson.end(), std::not_equal_to()) == poisson.end()) return;
  // The ratio of the bulk to the shear modulus tells 0.49 from 0.499 as well as it does 0.2 from 0.3.
  std::vector<double> ratios(poisson.size());
  std::transform(poisson.begin(), poisson.end(), ratios.begin(), [](double nu) { return (1 + nu) / (1 - 2 * nu); });
  poisson_jumps_.emplace(mesh, faces).find(ratios);
}

std::size_t NodalStress::bytes(const Mesh& mesh) {
  return 2 * (Jumps::bytes(mesh) + sizeof(double) * mesh.element_count() +
              sizeof(std::int32_t) * (mesh.elements.size() + mesh.node_count() + 1));
}

void NodalStress::set_moduli(std::span<const double> young) {
  if (std::equal(young.begin(), young.end(), young_.begin())) return;
  std::copy(young.begin(), young.end(), young_.begin());
  young_jumps_.find(young);
  has_sides_ = false;
  for (Index node = 0; node < std::ssize(side_counts_); ++node) {
    side_counts_[node] = divide(node);
    has_sides_ = has_sides_ || side_counts_[node] > 1;
  }
}

int NodalStress::divide(Index node) {
  constexpr std::int32_t undecided = -1;
  const Index begin = incidence_.offsets[node], end = incidence_.offsets[node + 1];
  LevelRange whole;
  for (Index k = begin; k < end; ++k) whole = whole.with(young_jumps_.level(incidence_.corners[k] / 8));
  const bool is_one_side = !poisson_jumps_ && whole.width() <= young_jumps_.tolerance(node);
  std::fill(sides_.begin() + begin, sides_.begin() + end, is_one_side ? 0 : undecided);
  if (is_one_side) return begin < end ? 1 : 0;

  int side = 0;
  for (Index left = end - begin; left > 0; ++side) {
    LevelRange young, poisson;
    for (Index k = begin; k < end; ++k) {
      if (sides_[k] != undecided) continue;
      const Index element = incidence_.corners[k] / 8;
      const LevelRange wider = young.with(young_jumps_.level(element));
      if (wider.width() > young_jumps_.tolerance(node)) continue;
      if (poisson_jumps_) {
        const LevelRange wider_poisson = poisson.with(poisson_jumps_->level(element));
        if (wider_poisson.width() > poisson_jumps_->tolerance(node)) continue;
        poisson = wider_poisson;
      }
      young = wider;
      sides_[k] = side;
      --left;
    }
  }
  return side;
}

void NodalStress::average(std::span<double> corners, double unit, std::span<double> stress,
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
        sum += {own[0], own[1], own[2], own[3], own[4], own[5]};
        ++count;
      });
      const Voigt<double> mean = 1.0 / count * sum;
      if (side == 0 || severity(mean) > severity(worst)) worst = mean;
      if (has_sides_) for_corners(side, [value = unit * mean](double* own) { std::copy_n(value.values, 6, own); });
    }
    std::copy_n((unit * worst).values, 6, &stress[6 * node]);
    von_mises[node] = unit * std::sqrt(squared_von_mises(worst));
  }
}

}  // namespace fempinn::detail
