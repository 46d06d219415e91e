#include <fempinn/fem/nodal_coupling.hpp>

#include <algorithm>
#include <numeric>

#include <fempinn/core/bisection.hpp>
#include <fempinn/core/sorted_set.hpp>
#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {
namespace {

constexpr std::size_t most_tile_rows = 2560;

/// Entry [b][a] is g(a, b), for the nodes of one element.
using ElementCouplings = std::array<std::array<Point, most_cell_nodes>, most_cell_nodes>;

void find_hex8_couplings(const Octet<Point>& shape, const Quadrature<double>& rule, ElementCouplings& couplings) {
  Octet<Octet<Point>> sums{};
  for (const auto& point : rule) {
    Octet<Point> modes{};
    add_gradient(modes, point.at, point.weight * frame_at(shape, point.at).normals);
    const Octet<Point> gradients = to_corners(modes);
    const Octet<double> values = to_corners(monomials(point.at));
    for (int b = 0; b < 8; ++b) sums[b] += values[b] * gradients;
  }
  for (int b = 0; b < 8; ++b) std::ranges::copy(sums[b].values, couplings[b].begin());
}

void find_cell_couplings(const ElementNodes& element, ElementCouplings& couplings) {
  const int count = element.cell().node_count();
  for (int b = 0; b < count; ++b) std::fill_n(couplings[b].begin(), count, Point{});
  for (const CellPoint& point : element.cell().points()) {
    const Triad<double> normals = element.frame_at(point).normals;
    for (int a = 0; a < count; ++a) {
      Point gradient{};
      for (int axis = 0; axis < 3; ++axis) gradient += point.weight * point.slopes[a][axis] * normals[axis];
      for (int b = 0; b < count; ++b) couplings[b][a] += point.values[b] * gradient;
    }
  }
}

}  // namespace

NodeTiles::NodeTiles(const Mesh& mesh) : nodes(mesh.node_count()), offsets{0} {
  std::iota(nodes.begin(), nodes.end(), 0);
  bisect_into_groups(nodes, mesh.nodes, most_tile_rows, [&](std::span<const std::int32_t> group) {
    const Index first = group.data() - nodes.data();
    tiles.push_back({first, first + std::ssize(group)});
  });

  const Incidence at_node = incidence(mesh);
  std::vector<std::int32_t> neighbours, place(mesh.node_count());
  for (Tile& tile : tiles) {
    for (Index row = tile.first_row; row < tile.end_row; ++row) {
      neighbours.clear();
      for (Index k = at_node.offsets[nodes[row]]; k < at_node.offsets[nodes[row] + 1]; ++k) {
        const auto corners = mesh.nodes_of(mesh.element_at(at_node.corners[k]));
        neighbours.insert(neighbours.end(), corners.begin(), corners.end());
      }
      neighbours = sorted_set(std::move(neighbours));
      columns.insert(columns.end(), neighbours.begin(), neighbours.end());
      offsets.push_back(std::ssize(columns));
    }
    const auto entries = columns.begin() + offsets[tile.first_row];
    neighbours.assign(entries, columns.end());
    neighbours = sorted_set(std::move(neighbours));
    tile.sources = neighbours;
    for (std::int32_t k = 0; k < std::ssize(tile.sources); ++k) place[tile.sources[k]] = k;
    std::transform(entries, columns.end(), entries, [&](std::int32_t node) { return place[node]; });
    most_sources = std::max<Index>(most_sources, std::ssize(tile.sources));
  }
  columns.shrink_to_fit();
}

template <class T>
std::vector<Vec3<T>> nodal_couplings(const Mesh& mesh, const NodeTiles& tiles, int gauss_order, bool transposed) {
  struct Row {
    Index number;
    const std::int32_t* sources;
  };
  std::vector<Row> rows(mesh.node_count());
  for (const NodeTiles::Tile& tile : tiles.tiles) {
    for (Index row = tile.first_row; row < tile.end_row; ++row) rows[tiles.nodes[row]] = {row, tile.sources.data()};
  }

  std::vector<Vec3<T>> table(tiles.columns.size());
  ElementCouplings couplings{};
  for (Index element = 0; element < mesh.element_count(); ++element) {
    if (is_hex8(mesh, element)) {
      find_hex8_couplings(element_shape(mesh, element), gauss_rule(gauss_order), couplings);
    } else {
      find_cell_couplings(ElementNodes(mesh, element), couplings);
    }
    const std::span<const std::int32_t> corners = mesh.nodes_of(element);
    for (std::size_t a = 0; a < corners.size(); ++a) {
      const Row& row = rows[corners[a]];
      for (std::size_t b = 0; b < corners.size(); ++b) {
        Index entry = tiles.offsets[row.number];
        while (row.sources[tiles.columns[entry]] != corners[b]) ++entry;
        const Point& coupling = transposed ? couplings[a][b] : couplings[b][a];
        for (int axis = 0; axis < 3; ++axis) table[entry][axis] += static_cast<T>(coupling[axis]);
      }
    }
  }
  return table;
}

template std::vector<Vec3<float>> nodal_couplings(const Mesh&, const NodeTiles&, int, bool);
template std::vector<Vec3<double>> nodal_couplings(const Mesh&, const NodeTiles&, int, bool);

}  // namespace fempinn::detail
