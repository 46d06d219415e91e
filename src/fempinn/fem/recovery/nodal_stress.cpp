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

}  // namespace

NodalStress::NodalStress(const Mesh& mesh, const FaceTable& faces, std::span<const double> poisson,
                         std::span<const std::int32_t> regions)
    : mesh_(mesh), incidence_(incidence(mesh)), young_jumps_(mesh, faces) {
  if (std::ranges::adjacent_find(regions, std::not_equal_to()) != regions.end())
    regions_.assign(regions.begin(), regions.end());
  // Memory that is only reserved costs nothing unless materials meet.
  young_.reserve(mesh.element_count());
  sides_.reserve(mesh.elements.size());
  corner_sides_.reserve(mesh.elements.size());
  first_others_.reserve(mesh.node_count() + 1);
  others_.reserve(6 * mesh.elements.size());
  if (std::adjacent_find(poisson.begin(), poisson.end(), std::not_equal_to()) == poisson.end()) return;
  // The ratio of the bulk to the shear modulus tells 0.49 from 0.499 as well as it does 0.2 from 0.3.
  std::vector<double> ratios(poisson.size());
  std::transform(poisson.begin(), poisson.end(), ratios.begin(), [](double nu) { return (1 + nu) / (1 - 2 * nu); });
  poisson_jumps_.emplace(mesh, faces).find(ratios);
  if (poisson_jumps_->are_ruled_out()) poisson_jumps_.reset();
}

std::size_t NodalStress::bytes(const Mesh& mesh) {
  return 2 * (Jumps::bytes(mesh) + sizeof(double) * mesh.element_count() + sizeof(std::int32_t) * mesh.node_count()) +
         (10 + 6 * sizeof(double)) * mesh.elements.size();
}

void NodalStress::set_moduli(std::span<const double> young) {
  if (std::ranges::equal(young, young_)) return;
  young_.assign(young.begin(), young.end());
  young_jumps_.find(young);
  has_sides_ = false;
  if (young_jumps_.are_ruled_out() && !poisson_jumps_ && regions_.empty()) return;
  sides_.resize(mesh_.elements.size());
  first_others_.assign(1, 0);
  for (Index node = 0; node < mesh_.node_count(); ++node)
    first_others_.push_back(first_others_.back() + divide(node) - 1);
  has_sides_ = first_others_.back() > 0;
}

int NodalStress::divide(Index node) {
  constexpr std::uint16_t undecided = 0xffff;
  const Index begin = incidence_.offsets[node], end = incidence_.offsets[node + 1];
  const bool may_jump = !young_jumps_.are_ruled_out();
  const auto level_at = [&](Index k) {
    return may_jump ? young_jumps_.level(mesh_.element_at(incidence_.corners[k])) : 0;
  };
  const double tolerance = may_jump ? young_jumps_.tolerance(node) : 0;
  LevelRange whole;
  for (Index k = begin; k < end; ++k) whole = whole.with(level_at(k));
  const bool is_one_side = !poisson_jumps_ && regions_.empty() && whole.width() <= tolerance;
  for (Index k = begin; k < end; ++k) sides_[incidence_.corners[k]] = is_one_side ? 0 : undecided;
  if (is_one_side || begin == end) return 1;

  int side = 0;
  for (Index left = end - begin; left > 0 && side < undecided - 1; ++side) {
    LevelRange young, poisson;
    std::optional<std::int32_t> region;
    for (Index k = begin; k < end; ++k) {
      if (sides_[incidence_.corners[k]] != undecided) continue;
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
      sides_[incidence_.corners[k]] = side;
      --left;
    }
  }
  for (Index k = begin; k < end; ++k) {
    std::uint16_t& own = sides_[incidence_.corners[k]];
    if (own == undecided) own = side - 1;
  }
  return side;
}

void NodalStress::start(std::span<double> stress) {
  std::ranges::fill(stress_ = stress, 0);
  others_.assign(has_sides_ ? 6 * Index{first_others_.back()} : 0, 0);
  corner_sides_.assign(has_sides_ ? mesh_.elements.size() : 0, -1);
}

inline double* NodalStress::sum_of(Index node, int side) {
  return side == 0 ? &stress_[6 * node] : &others_[6 * Index{first_others_[node] + side - 1}];
}

void NodalStress::add(Index first, std::span<const double> corners) {
  for (Index k = 0, corner = first * mesh_.width; k < std::ssize(corners); k += 6, ++corner) {
    if (mesh_.elements[corner] == Mesh::no_node) continue;
    double* sum = sum_of(mesh_.elements[corner], side_of(corner));
    std::copy_n((voigt_at(sum) + voigt_at(&corners[k])).values, 6, sum);
  }
}

void NodalStress::average_sides(Index node) {
  const std::span corners(incidence_.corners.data() + incidence_.offsets[node],
                          incidence_.corners.data() + incidence_.offsets[node + 1]);
  const int sides = has_sides_ ? first_others_[node + 1] - first_others_[node] + 1 : 1;
  int worst = 0;
  for (int side = 0; side < sides; ++side) {
    const Index count =
        sides == 1 ? std::ssize(corners) : std::ranges::count(corners, side, [&](Index k) { return sides_[k]; });
    double* sum = sum_of(node, side);
    std::copy_n((1 / static_cast<double>(std::max<Index>(count, 1)) * voigt_at(sum)).values, 6, sum);
    if (side > 0 && severity(voigt_at(sum)) > severity(voigt_at(sum_of(node, worst)))) worst = side;
  }
  if (sides == 1) return;
  if (worst > 0) std::swap_ranges(sum_of(node, 0), sum_of(node, 0) + 6, sum_of(node, worst));
  for (const Index corner : corners) {
    const int side = sides_[corner];
    if (side != worst) corner_sides_[corner] = first_others_[node] + (side == 0 ? worst : side) - 1;
  }
}

void NodalStress::average(double unit, std::span<double> von_mises) {
  for (Index node = 0; node < std::ssize(von_mises); ++node) {
    average_sides(node);
    von_mises[node] = unit * std::sqrt(squared_von_mises(voigt_at(sum_of(node, 0))));
  }
  for (const std::span<double> means : {stress_, std::span(others_)}) {
    for (double& value : means) value *= unit;
  }
}

}  // namespace fempinn::detail
