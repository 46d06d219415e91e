#include <fempinn/solve/reference/regions.hpp>

#include <algorithm>

#include <fempinn/core/disjoint_sets.hpp>
#include <fempinn/core/sorted_set.hpp>
#include <fempinn/mesh/topology.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {
namespace {

/// Each region stays a node of the coarsest level, whose factor has to remain small.
constexpr Index least_nodes_a_region = 12;

std::vector<std::int32_t> regions_between_jumps(const Mesh& mesh, std::span<const double> young, double jump,
                                                const Incidence& at, const Pattern& neighbours) {
  DisjointSets joined(mesh.element_count());
  for (std::int32_t element = 0; element < mesh.element_count(); ++element) {
    for (const std::int32_t other : neighbours[element]) {
      if (young[other] >= young[element] && young[other] < jump * young[element]) joined.join(element, other);
    }
  }
  const std::vector<std::int32_t> of_element = std::move(joined).labels();
  std::int32_t count = *std::max_element(of_element.begin(), of_element.end()) + 1;

  std::vector<std::int32_t> regions(mesh.node_count());
  std::vector<std::int32_t> elements;
  for (Index node = 0; node < mesh.node_count(); ++node) {
    elements.clear();
    for (Index k = at.offsets[node]; k < at.offsets[node + 1]; ++k) elements.push_back(mesh.element_at(at.corners[k]));
    if (elements.empty()) continue;
    const std::int32_t stiffest = std::ranges::max(elements, {}, [&](Index element) { return young[element]; });
    const bool is_hinge = std::ranges::any_of(elements, [&](Index element) {
      return of_element[element] != of_element[stiffest] && jump * young[element] > young[stiffest];
    });
    regions[node] = is_hinge ? count++ : of_element[stiffest];
  }
  return regions;
}

}  // namespace

std::vector<std::int32_t> stiff_regions(const Mesh& mesh, std::span<const double> young) {
  if (young.empty()) return {};
  const auto [softest, stiffest] = std::ranges::minmax(young);
  if (stiffest < least_region_jump * softest) return {};
  const Incidence at = incidence(mesh);
  const Pattern neighbours = face_neighbours(mesh, at);
  for (double jump = least_region_jump; jump * softest <= stiffest; jump *= 30) {
    std::vector<std::int32_t> regions = regions_between_jumps(mesh, young, jump, at, neighbours);
    const Index count = std::ssize(sorted_set(regions));
    if (count == 1) break;
    if (count <= std::max<Index>(mesh.node_count() / least_nodes_a_region, 500)) return regions;
  }
  return {};
}

}  // namespace fempinn::detail
