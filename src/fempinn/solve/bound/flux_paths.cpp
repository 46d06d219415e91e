#include <fempinn/solve/bound/flux_paths.hpp>

#include <algorithm>
#include <cmath>

#include <fempinn/solve/bound/softest_mode.hpp>
#include <numeric>

namespace fempinn::detail {

FluxPaths::FluxPaths(const Body& body, std::span<const std::uint8_t> fixed, int threads)
    : body_(body),
      threads_(threads),
      at_(incidence(body.mesh())),
      groundings_(body.node_count()),
      flexibilities_(body.element_count()),
      links_(body.node_count()),
      order_(body.node_count()),
      values_(body.node_count()) {
  const Mesh& mesh = body.mesh();
  const std::span<const double> film = body.law().film;
  for (const Face face : filmed_faces(film)) {
    if (has_reduced_film(mesh, face)) {
      add_loose_groundings(face, film[face]);
      continue;
    }
    const std::vector<int>& nodes = facet_of(mesh, face).nodes;
    const double conductance =
        film[face] * least_eigenvalue_bound(face_mass(mesh, face), static_cast<int>(nodes.size()));
    for (const int local : nodes) groundings_[mesh.nodes_of(face / element_sides)[local]] += conductance;
  }
  for (Index node = 0; node < mesh.node_count(); ++node)
    groundings_[node] = fixed[3 * node] != 0 ? 0 : 1 / groundings_[node];
  frontier_.reserve(2 * mesh.node_count());
}

/// The square of the mean is at most the film's energy over its conductance. A node differs from the mean by at most
/// two rays of the star, times the sum of the weights' magnitudes. All the nodes of the face share the first energy,
/// and all those of the element the second.
void FluxPaths::add_loose_groundings(Face face, double film) {
  const Mesh& mesh = body_.mesh();
  double area = 0, magnitudes = 0;
  for (const auto& row : face_mass(mesh, face)) {
    const double weight = std::accumulate(row.begin(), row.end(), 0.0);
    area += weight;
    magnitudes += std::abs(weight);
  }
  if (!(area > 0)) return;
  loose_.resize(mesh.node_count());
  for (const int local : facet_of(mesh, face).nodes) {
    loose_[mesh.nodes_of(face / element_sides)[local]] = {
        most_facet_nodes / (film * area), most_cell_nodes * 4 * std::pow(magnitudes / area, 2), face / element_sides};
  }
}

double FluxPaths::grounding(Index node, std::span<const double> conductivities) const {
  if (loose_.empty() || loose_[node].element == ground || std::isfinite(groundings_[node])) return groundings_[node];
  const auto [film, share, element] = loose_[node];
  return film + share * flexibilities_[element] / conductivities[element];
}

/// Dijkstra's search for the paths of least resistance.
void FluxPaths::route(std::span<const double> conductivities) {
  if (!std::exchange(is_measured_, true)) measure_flexibilities(body_, threads_, flexibilities_);
  const Mesh& mesh = body_.mesh();
  for (Index node = 0; node < mesh.node_count(); ++node) values_[node] = grounding(node, conductivities);
  std::ranges::fill(links_, Link{});
  order_.clear();
  for (std::int32_t node = 0; node < mesh.node_count(); ++node) {
    if (std::isfinite(values_[node])) frontier_.emplace_back(values_[node], node);
  }
  std::ranges::make_heap(frontier_, std::greater());
  while (!frontier_.empty()) {
    std::ranges::pop_heap(frontier_, std::greater());
    const auto [length, node] = frontier_.back();
    frontier_.pop_back();
    if (length > values_[node]) continue;
    order_.push_back(node);
    for (Index k = at_.offsets[node]; k < at_.offsets[node + 1]; ++k) {
      const std::int32_t element = mesh.element_at(at_.corners[k]);
      const auto nodes = mesh.nodes_of(element);
      const double further = length + flexibilities_[element] / conductivities[element];
      for (const std::int32_t next : nodes[0] == node ? nodes : nodes.first(1)) {
        if (!(further < values_[next])) continue;
        values_[next] = further;
        links_[next] = {node, element};
        frontier_.emplace_back(further, next);
        std::ranges::push_heap(frontier_, std::greater());
      }
    }
  }
}

double FluxPaths::bound(std::span<const double> sources, std::span<const double> conductivities) {
  if (order_.size() < values_.size()) return INFINITY;
  for (Index node = 0; node < std::ssize(values_); ++node) values_[node] = sources[3 * node];
  double energy = 0;
  for (auto node = order_.rbegin(); node != order_.rend(); ++node) {
    const auto [parent, element] = links_[*node];
    const double flow = values_[*node];
    energy += flow * flow *
              (parent == ground ? grounding(*node, conductivities) : flexibilities_[element] / conductivities[element]);
    if (parent != ground) values_[parent] += flow;
  }
  // Loose groundings use the energies of their films and of their elements once more each.
  return std::sqrt(loose_.empty() ? energy : 3 * energy);
}

}  // namespace fempinn::detail
