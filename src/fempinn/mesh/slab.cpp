#include <fempinn/mesh/slab.hpp>

#include <algorithm>
#include <numeric>

#include <fempinn/core/fail.hpp>
#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn {
namespace {

using detail::Cell;
using detail::Point;

void check_plane_mesh(const Mesh& plane) {
  if (plane.elements.empty() || plane.width < 3 || plane.elements.size() % plane.width != 0) {
    detail::refuse("a two-dimensional mesh needs rows of 3, 4, 6 or 8 nodes");
  }
  for (Index element = 0; element < plane.element_count(); ++element) {
    const auto nodes = plane.nodes_of(element);
    const auto exists = [&](Index node) { return node >= 0 && node < plane.node_count(); };
    if (std::ranges::count(std::array{3, 4, 6, 8}, std::ssize(nodes)) == 0 || !std::ranges::all_of(nodes, exists)) {
      detail::refuse("element {} must have 3, 4, 6 or 8 of the mesh's nodes", plane.element_name(element));
    }
  }
  const detail::Bounds box = detail::bounds(plane);
  if (box.high[2] - box.low[2] > 1e-6 * box.extent())
    detail::refuse("a two-dimensional mesh must lie in a plane across z");
}

bool is_clockwise(const Mesh& plane, std::span<const std::int32_t> vertices) {
  const auto edge = [&](std::size_t k) {
    return detail::position(plane, vertices[k]) - detail::position(plane, vertices[0]);
  };
  return cross(edge(1), edge(2))[2] + cross(edge(2), edge(vertices.size() - 1))[2] < 0;
}

}  // namespace

Mesh slab_mesh(const Mesh& plane, double thickness) {
  if (!(thickness > 0 && std::isfinite(thickness))) detail::refuse("the thickness must be positive, not {}", thickness);
  check_plane_mesh(plane);
  const auto count = static_cast<std::int32_t>(plane.node_count());
  const double floor = plane.nodes[3 * Index{plane.elements[0]} + 2];
  Mesh slab = plane;
  const auto add_node = [&](Index under, double height) {
    const Point at = detail::position(plane, under);
    slab.nodes.insert(slab.nodes.end(), {at[0], at[1], floor + height});
    return static_cast<std::int32_t>(slab.node_count() - 1);
  };
  for (Index node = 0; node < count; ++node) {
    slab.nodes[3 * node + 2] = floor;
    add_node(node, thickness);
  }

  const auto solid_nodes = [](std::size_t own) { return own <= 4 ? 2 * own : 5 * own / 2; };
  slab.width = 0;
  for (Index element = 0; element < plane.element_count(); ++element) {
    slab.width = std::max(slab.width, static_cast<int>(solid_nodes(plane.nodes_of(element).size())));
  }
  slab.elements.assign(slab.width * plane.element_count(), Mesh::no_node);
  std::vector<std::int32_t> middles(count, Mesh::no_node);
  for (Index element = 0; element < plane.element_count(); ++element) {
    const auto own = plane.nodes_of(element);
    const Cell& cell = *Cell::with_nodes(solid_nodes(own.size()));
    const int corners = cell.vertex_count() / 2;
    const bool is_mirrored = is_clockwise(plane, own.first(corners));
    for (int k = 0; k < cell.node_count(); ++k) {
      const auto [a, b] = cell.ends_of(k);
      const int first = a % corners, second = b % corners;
      std::int32_t node = own[first == second ? first : corners + ((first + 1) % corners == second ? first : second)];
      if (a / corners == b / corners) {
        node += count * (a / corners);
      } else {
        if (middles[node] == Mesh::no_node) middles[node] = add_node(node, thickness / 2);
        node = middles[node];
      }
      slab.elements[slab.width * element + (is_mirrored ? cell.mirror()[k] : k)] = node;
    }
  }
  std::int64_t id = slab.node_ids.empty() ? 0 : std::ranges::max(slab.node_ids);
  while (!slab.node_ids.empty() && std::ssize(slab.node_ids) < slab.node_count())
    slab.node_ids.push_back(id < INT64_MAX ? ++id : id);
  return slab;
}

namespace detail {

std::vector<std::int32_t> slab_bases(const Mesh& slab) {
  std::vector<std::int32_t> bases(slab.node_count());
  std::iota(bases.begin(), bases.end(), 0);
  for (Index element = 0; element < slab.element_count(); ++element) {
    const auto nodes = slab.nodes_of(element);
    const std::span<const Point> places = cell_of(slab, element).positions();
    for (std::size_t a = 0; a < nodes.size(); ++a) {
      for (std::size_t b = 0; b < nodes.size(); ++b) {
        if (places[a][0] == places[b][0] && places[a][1] == places[b][1])
          bases[nodes[a]] = std::min(bases[nodes[a]], nodes[b]);
      }
    }
  }
  return bases;
}

void add_nodes_above(std::span<const std::int32_t> bases, std::vector<std::int32_t>& nodes) {
  std::vector<bool> is_listed(bases.size());
  for (const Index node : nodes) is_listed[node] = true;
  for (std::int32_t node = 0; node < std::ssize(bases) && !nodes.empty(); ++node) {
    if (is_listed[bases[node]] && !is_listed[node]) nodes.push_back(node);
  }
}

void set_thickness(Mesh& slab, double thickness) {
  const Bounds box = bounds(slab);
  const double factor = thickness / (box.high[2] - box.low[2]);
  for (Index node = 0; node < slab.node_count(); ++node)
    slab.nodes[3 * node + 2] = box.low[2] + factor * (slab.nodes[3 * node + 2] - box.low[2]);
}

double square_up(Mesh& slab) {
  const Bounds box = bounds(slab);
  const double thickness = box.high[2] - box.low[2];
  double logarithms = 0;
  for (const double volume : element_volumes(slab)) logarithms += std::log(volume / thickness) / 2;
  const double width = std::exp(logarithms / static_cast<double>(slab.element_count()));
  set_thickness(slab, width);
  return thickness / width;
}

void validate_slab(const Mesh& mesh) {
  const Bounds box = bounds(mesh);
  const double half = (box.high[2] - box.low[2]) / 2;
  const std::vector<std::int32_t> bases = slab_bases(mesh);
  for (Index element = 0; element < mesh.element_count(); ++element) {
    const auto nodes = mesh.nodes_of(element);
    const Cell& cell = cell_of(mesh, element);
    for (int k = 0; k < cell.node_count(); ++k) {
      const Point at = position(mesh, nodes[k]), offset = at - position(mesh, bases[nodes[k]]);
      const double height = std::abs(at[2] - box.low[2] - half) - half * std::abs(cell.positions()[k][2]);
      if (cell.vertex_count() > 4 && std::abs(height) <= 1e-5 * half &&
          std::hypot(offset[0], offset[1]) <= 1e-6 * box.extent())
        continue;
      refuse("a plane problem needs one layer of wedges or hexahedra along z, and element {} is not of one",
             mesh.element_name(element));
    }
  }
}

}  // namespace detail
}  // namespace fempinn
