#include <fempinn/fem/nodal_coupling.hpp>

#include <algorithm>
#include <numeric>

#include <fempinn/fem/element_geometry.hpp>

namespace fempinn::detail {
namespace {

/// Halves a range of rows across its longest extent until the pieces are tiles.
void bisect_into_tiles(const Mesh& mesh, Index first, Index end, NodeTiles& tiling) {
  constexpr Index most_rows = 2560;
  if (end - first <= most_rows) return tiling.tiles.push_back({first, end});
  const auto rows = tiling.nodes.begin();
  const auto along = [&](int axis) {
    return [&mesh, axis](Index a, Index b) { return mesh.nodes[3 * a + axis] < mesh.nodes[3 * b + axis]; };
  };
  std::array<double, 3> extents{};
  for (int axis = 0; axis < 3; ++axis) {
    const auto [low, high] = std::minmax_element(rows + first, rows + end, along(axis));
    extents[axis] = position(mesh, *high)[axis] - position(mesh, *low)[axis];
  }
  const auto longest = static_cast<int>(std::max_element(extents.begin(), extents.end()) - extents.begin());
  const Index middle = std::midpoint(first, end);
  std::nth_element(rows + first, rows + middle, rows + end, along(longest));
  bisect_into_tiles(mesh, first, middle, tiling);
  bisect_into_tiles(mesh, middle, end, tiling);
}

void sort_without_repeats(std::vector<std::int32_t>& nodes) {
  std::sort(nodes.begin(), nodes.end());
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
}

/// Entry [b][a] is g(a, b), for the corners of one element.
Octet<Octet<Point>> corner_couplings(const Octet<Point>& shape, const Quadrature<double>& rule) {
  Octet<Octet<Point>> couplings{};
  for (const auto& point : rule) {
    Octet<Point> modes{};
    add_gradient(modes, point.at, point.weight * frame_at(shape, point.at).normals);
    const Octet<Point> gradients = to_corners(modes);
    const Octet<double> values = to_corners(monomials(point.at));
    for (int b = 0; b < 8; ++b) couplings[b] += values[b] * gradients;
  }
  return couplings;
}

}  // namespace

NodeTiles::NodeTiles(const Mesh& mesh) : nodes(mesh.node_count()), offsets{0} {
  std::iota(nodes.begin(), nodes.end(), 0);
  bisect_into_tiles(mesh, 0, mesh.node_count(), *this);

  const Incidence at_node = incidence(mesh);
  std::vector<std::int32_t> neighbours, place(mesh.node_count());
  for (Tile& tile : tiles) {
    std::sort(nodes.begin() + tile.first_row, nodes.begin() + tile.end_row);
    for (Index row = tile.first_row; row < tile.end_row; ++row) {
      neighbours.clear();
      for (Index k = at_node.offsets[nodes[row]]; k < at_node.offsets[nodes[row] + 1]; ++k) {
        const auto corners = mesh.elements.begin() + at_node.corners[k] / 8 * 8;
        neighbours.insert(neighbours.end(), corners, corners + 8);
      }
      sort_without_repeats(neighbours);
      columns.insert(columns.end(), neighbours.begin(), neighbours.end());
      offsets.push_back(std::ssize(columns));
    }
    const auto entries = columns.begin() + offsets[tile.first_row];
    neighbours.assign(entries, columns.end());
    sort_without_repeats(neighbours);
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
  for (Index element = 0; element < mesh.element_count(); ++element) {
    const Octet<Octet<Point>> couplings = corner_couplings(element_shape(mesh, element), gauss_rule(gauss_order));
    const std::int32_t* corners = &mesh.elements[8 * element];
    for (int a = 0; a < 8; ++a) {
      const Row& row = rows[corners[a]];
      for (int b = 0; b < 8; ++b) {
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
