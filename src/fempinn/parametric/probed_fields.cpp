#include <fempinn/parametric/probed_fields.hpp>

#include <cmath>
#include <map>

#include <fempinn/fem/recovery/nodal_stress.hpp>
#include <fempinn/mesh/whole_mesh.hpp>
#include <fempinn/parametric/points.hpp>

namespace fempinn::detail {
namespace {

void scatter(std::span<const std::int32_t> dofs, std::span<const double> values, Index size,
             std::vector<double>& field) {
  if (!dofs.empty()) field.resize(size);
  for (std::size_t row = 0; row < dofs.size(); ++row) field[dofs[row]] = values[row];
}

}  // namespace

void ProbedFields::set_displacements(std::span<const std::int32_t> dofs, std::span<const double> values) {
  scatter(dofs, values, 3 * nodes_, displacement_);
}

void ProbedFields::set_reactions(std::span<const std::int32_t> dofs, std::span<const double> values) {
  scatter(dofs, values, 3 * nodes_, reaction_);
}

void ProbedFields::add_side(Index node, bool is_first, const Voigt<double>& stress,
                            std::span<const std::int32_t> corners) {
  if (!corners.empty()) {
    corner_sides_.resize(corners_, -1);
    if (corner_sides_[corners[0]] < 0) {
      for (const Index corner : corners) corner_sides_[corner] = static_cast<std::int32_t>(side_stress_.size() / 6);
      side_stress_.resize(side_stress_.size() + 6);
    }
    std::copy_n(stress.values, 6, &side_stress_[6 * Index{corner_sides_[corners[0]]}]);
  }
  stress_.resize(6 * nodes_);
  von_mises_.resize(nodes_);
  const double von_mises = std::sqrt(squared_von_mises(stress));
  if (!is_first && von_mises <= von_mises_[node]) return;
  von_mises_[node] = von_mises;
  std::copy_n(stress.values, 6, &stress_[6 * node]);
}

std::vector<std::int32_t> materials_of(const Problem& problem, const Mesh& solved, const CaseMap& map) {
  std::vector<std::int32_t> users(problem.base.mesh.element_count()), own(solved.element_count());
  for (std::int32_t material = 0; material < std::ssize(problem.materials); ++material) {
    for (const Index element : problem.materials[material].elements) users[element] = material;
  }
  for (Index element = 0; element < std::ssize(own); ++element) own[element] = users[map.element_for(element)];
  return own;
}

std::vector<MaterialSide> material_sides(const Problem& problem, const Mesh& solved, const CaseMap& map,
                                         std::span<const std::int32_t> nodes) {
  if (nodes.empty()) return {};
  const std::vector<std::int32_t> materials = materials_of(problem, solved, map);
  Random random(0);
  PointScope scope(uniform_point(problem, random));
  std::vector<double> young, poisson;
  for (Index element = 0; element < solved.element_count(); ++element) {
    const MaterialRule& rule = problem.materials[materials[element]];
    scope.set_position(centroid(solved, element));
    young.push_back(scope(rule.young, rule.origin));
    poisson.push_back(scope(rule.poisson, rule.origin));
  }
  const FaceTable faces(solved);
  NodalStress divided(solved, faces, poisson, problem.has_laws() ? materials : std::vector<std::int32_t>());
  divided.set_moduli(young);

  const Incidence at = incidence(solved);
  std::vector<MaterialSide> sides;
  for (const std::int32_t node : nodes) {
    std::map<std::int32_t, std::vector<std::int32_t>> by_side;
    for (Index k = at.offsets[map.node_for(node)]; k < at.offsets[map.node_for(node) + 1]; ++k) {
      by_side[divided.side_of(at.corners[k])].push_back(at.corners[k]);
    }
    if (by_side.empty()) sides.push_back({node, 0});
    for (auto& [number, corners] : by_side) sides.push_back({node, number, std::move(corners)});
  }
  if (sides.size() == nodes.size()) return sides;
  for (MaterialSide& side : sides) {
    for (const Index corner : side.corners) {
      const Index element = map.element_for(corner / solved.width);
      side.users_corners.push_back(
          static_cast<std::int32_t>(element * problem.base.mesh.width + corner % solved.width));
    }
  }
  return sides;
}

}  // namespace fempinn::detail
