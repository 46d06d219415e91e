#include <fempinn/train/mapping/edge_forces.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fempinn::detail {
namespace {

/// Forces that differ by this share are taken as equal. It covers those that were kept as float32, or with six digits.
constexpr double force_rounding = 1e-5;

/// The integral over a face of the shape function of each of its element's nodes.
NodeValues integrals_over_face(const Mesh& mesh, Face face) {
  const Facet& facet = facet_of(mesh, face);
  NodeValues integrals{};
  for (const Facet::Sample& sample : facet.samples) {
    const double area = norm(inward_normal(mesh, face, sample));
    for (std::size_t k = 0; k < facet.nodes.size(); ++k) integrals[facet.nodes[k]] += area * sample.values[k];
  }
  return integrals;
}

}  // namespace

EdgeForces::EdgeForces(const Mesh& raised, Index first, std::span<const Face> surface)
    : first_(first),
      is_on_surface_(first),
      rest_(3 * first),
      density_(first),
      areas_(first),
      loaded_(std::max(raised.element_count(), std::ssize(surface))),
      is_marked_(first) {
  const auto was_raised = [&](Index element) { return std::ranges::max(raised.nodes_of(element)) >= first; };
  std::array<int, most_cell_nodes> all{};
  std::iota(all.begin(), all.end(), 0);
  elements_.shares.reserve(raised.elements.size());
  for (Index element = 0; element < raised.element_count(); ++element) {
    if (!was_raised(element)) continue;
    add_carrier(elements_, raised, element, std::span(all).first(raised.nodes_of(element).size()),
                shape_integrals(raised, element));
  }
  for (const Face face : surface) {
    if (!was_raised(face / element_sides)) continue;
    add_carrier(faces_, raised, face / element_sides, facet_of(raised, face).nodes, integrals_over_face(raised, face));
    for (const Index vertex : face_nodes(raised, face)) is_on_surface_[vertex] = true;
    const auto [x, y, z] = inward_area(raised, face);
    normals_.push_back(1 / std::hypot(x, y, z) * Point{x, y, z});
  }
}

void EdgeForces::add_carrier(Carriers& carriers, const Mesh& raised, Index element, std::span<const int> locals,
                             const NodeValues& integrals) const {
  const Cell& cell = cell_of(raised, element);
  const auto nodes = raised.nodes_of(element);
  NodeValues lumped{};
  for (const int local : locals) {
    for (const int end : cell.ends_of(local)) lumped[end] += integrals[local] / 2;
  }
  for (const int local : locals) {
    if (local < cell.vertex_count()) carriers.shares.push_back({nodes[local], lumped[local]});
  }
  carriers.offsets.push_back(std::ssize(carriers.shares));
  for (const int local : locals) {
    if (nodes[local] >= first_) carriers.shares.push_back({nodes[local], integrals[local]});
  }
  carriers.offsets.push_back(std::ssize(carriers.shares));
}

template <class Test>
void EdgeForces::find_densities(const Carriers& carriers, int axis, const Test& is_loaded) {
  loaded_.clear();
  std::ranges::fill(density_, 0);
  for (Index carrier = 0; carrier < carriers.count(); ++carrier) {
    if (!is_loaded(carriers.vertices(carrier))) continue;
    loaded_.push_back(carrier);
    for (const auto& [node, measure] : carriers.vertices(carrier)) density_[node] += measure;
  }
  for (Index node = 0; node < first_; ++node) {
    if (density_[node] > 0) density_[node] = rest_[3 * node + axis] / density_[node];
  }
}

void EdgeForces::take(const Carriers& carriers, Index carrier, int axis, double density, std::span<double> forces) {
  for (const auto& [node, measure] : carriers.vertices(carrier)) rest_[3 * Index{node} + axis] -= density * measure;
  for (const auto& [node, measure] : carriers.edges(carrier)) forces[3 * Index{node} + axis] += density * measure;
}

/// A carrier with the same density at all its vertices shows a uniform load, which its neighbours then have too. This
/// calls `visit(carrier, density)` for each of them.
template <class Visit>
void EdgeForces::for_each_uniform(const Carriers& carriers, const Visit& visit) {
  std::fill(is_marked_.begin(), is_marked_.end(), false);
  for (const Index carrier : loaded_) {
    const std::span vertices = carriers.vertices(carrier);
    const double density = density_[vertices[0].node];
    const auto agrees = [&](const Share& vertex) {
      return std::abs(density_[vertex.node] - density) <= force_rounding * std::abs(density);
    };
    if (!std::ranges::all_of(vertices, agrees)) continue;
    for (const Share& vertex : vertices) is_marked_[vertex.node] = true;
  }
  for (const Index carrier : loaded_) {
    const std::span vertices = carriers.vertices(carrier);
    const auto known = std::ranges::find_if(vertices, [&](const Share& vertex) { return is_marked_[vertex.node]; });
    if (known != vertices.end()) visit(carrier, density_[known->node]);
  }
}

void EdgeForces::take_uniform_loads(const Carriers& carriers, int axis, std::span<double> forces) {
  const auto force_at = [&](const Share& vertex) { return rest_at(vertex.node)[axis]; };
  find_densities(carriers, axis, [&](std::span<const Share> vertices) {
    const double sign = std::copysign(1.0, force_at(vertices[0]));
    return std::ranges::all_of(vertices, [&](const Share& vertex) { return sign * force_at(vertex) > 0; });
  });
  for_each_uniform(carriers, [&](Index carrier, double density) { take(carriers, carrier, axis, density, forces); });
  drop_rounding(forces);
}

/// A vertex has the density of a pressure only if its force is along the normal of the loaded faces around it.
void EdgeForces::take_uniform_pressures(std::span<double> forces) {
  loaded_.clear();
  std::ranges::fill(areas_, Point{});
  for (Index face = 0; face < faces_.count(); ++face) {
    const std::span vertices = faces_.vertices(face);
    if (!std::ranges::all_of(vertices, [&](const Share& vertex) { return has_rest(vertex.node); })) continue;
    loaded_.push_back(face);
    for (const auto& [node, measure] : vertices) areas_[node] += measure * normals_[face];
  }
  for (Index node = 0; node < first_; ++node) {
    const Point force = rest_at(node), &area = areas_[node];
    const bool is_normal = norm(cross(force, area)) < force_rounding * norm(force) * norm(area);
    density_[node] = is_normal ? dot(force, area) / dot(area, area) : std::nan("");
  }
  for_each_uniform(faces_, [&](Index face, double pressure) {
    for (int axis = 0; axis < 3; ++axis) take(faces_, face, axis, pressure * normals_[face][axis], forces);
  });
  drop_rounding(forces);
}

/// Only the vertices inside the body tell a body force, since those on its surface may bear a traction.
void EdgeForces::take_varying_loads(const Carriers& carriers, std::span<double> forces) {
  for (Index node = 0; node < first_; ++node) is_marked_[node] = has_rest(node);
  for (int axis = 0; axis < 3; ++axis) {
    find_densities(carriers, axis, [&](std::span<const Share> vertices) {
      return std::ranges::all_of(vertices, [&](const Share& vertex) { return is_marked_[vertex.node]; });
    });
    for (const Index carrier : loaded_) {
      double sum = 0, count = 0;
      for (const Share& vertex : carriers.vertices(carrier)) {
        if (&carriers == &elements_ && is_on_surface_[vertex.node]) continue;
        sum += density_[vertex.node];
        ++count;
      }
      if (count > 0) take(carriers, carrier, axis, sum / count, forces);
    }
  }
  drop_rounding(forces);
}

void EdgeForces::drop_rounding(std::span<const double> forces) {
  for (Index k = 0; k < 3 * first_; k += 3) {
    const double size = std::max({std::abs(forces[k]), std::abs(forces[k + 1]), std::abs(forces[k + 2])});
    for (double& rest : std::span(rest_).subspan(k, 3)) {
      if (std::abs(rest) <= force_rounding * size) rest = 0;
    }
  }
}

void EdgeForces::estimate(std::span<double> forces) {
  std::copy_n(forces.begin(), rest_.size(), rest_.begin());
  drop_rounding(forces);
  for (const Carriers* carriers : {&elements_, &faces_}) {
    for (int axis = 0; axis < 3; ++axis) take_uniform_loads(*carriers, axis, forces);
  }
  take_uniform_pressures(forces);
  for (const Carriers* carriers : {&elements_, &faces_}) take_varying_loads(*carriers, forces);
}

}  // namespace fempinn::detail
