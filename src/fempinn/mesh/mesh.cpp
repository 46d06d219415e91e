#include <fempinn/mesh/mesh.hpp>

#include <algorithm>
#include <limits>
#include <numeric>

#include <fempinn/core/fail.hpp>
#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/element_kinds.hpp>
#include <fempinn/mesh/topology.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn {

Mesh block_mesh(const std::array<Index, 3>& cells, const std::array<double, 3>& size) {
  const auto [nx, ny, nz] = cells;
  if (std::min({nx, ny, nz}) < 1 || 8.0 * nx * ny * nz > std::numeric_limits<std::int32_t>::max()) {
    detail::refuse("a block cannot have {} x {} x {} cells", nx, ny, nz);
  }
  Mesh mesh;
  mesh.nodes.reserve(3 * (nx + 1) * (ny + 1) * (nz + 1));
  mesh.elements.reserve(8 * nx * ny * nz);
  for (Index i = 0; i <= nx; ++i) {
    for (Index j = 0; j <= ny; ++j) {
      for (Index k = 0; k <= nz; ++k) {
        const std::array index{i, j, k};
        for (int axis = 0; axis < 3; ++axis) {
          mesh.nodes.push_back(size[axis] * (static_cast<double>(index[axis]) / static_cast<double>(cells[axis])));
        }
        if (i == nx || j == ny || k == nz) continue;
        for (int corner = 0; corner < 8; ++corner) {
          const int bits = detail::lexicographic(corner);
          const Index node = ((i + (bits & 1)) * (ny + 1) + j + (bits >> 1 & 1)) * (nz + 1) + k + (bits >> 2);
          mesh.elements.push_back(static_cast<std::int32_t>(node));
        }
      }
    }
  }
  return mesh;
}

namespace detail {

ElementKind element_kind_of(const Mesh& mesh, const ElementRule& rule, Index element) {
  const ElementKind kind = rule.kind == ElementKind::listed ? mesh.element_kinds[element] : rule.kind;
  if (is_hex8(mesh, element)) return kind == ElementKind::reduced ? ElementKind::enhanced : kind;
  return kind == ElementKind::reduced ? kind : ElementKind::full;
}

void Bounds::include(const double* point) {
  for (int axis = 0; axis < 3; ++axis) {
    low[axis] = std::min(low[axis], point[axis]);
    high[axis] = std::max(high[axis], point[axis]);
  }
}

double Bounds::extent() const { return std::max({high[0] - low[0], high[1] - low[1], high[2] - low[2]}); }

Bounds bounds(const Mesh& mesh) {
  const std::vector<bool> used = used_nodes(mesh);
  Bounds box;
  for (Index node = 0; node < mesh.node_count(); ++node) {
    if (used[node]) box.include(&mesh.nodes[3 * node]);
  }
  return box;
}

double normalize(Mesh& mesh) {
  const Bounds box = bounds(mesh);
  const double length = box.extent();
  const std::vector<bool> used = used_nodes(mesh);
  for (Index node = 0; node < mesh.node_count(); ++node) {
    for (int axis = 0; axis < 3; ++axis) {
      double& x = mesh.nodes[3 * node + axis];
      x = used[node] ? (x - std::midpoint(box.low[axis], box.high[axis])) / length : 0;
    }
  }
  return length;
}

std::vector<double> element_volumes(const Mesh& mesh) {
  std::vector<double> volumes(mesh.element_count());
  for (Index element = 0; element < mesh.element_count(); ++element) {
    volumes[element] = element_volume(mesh, element);
  }
  return volumes;
}

std::vector<double> nodal_volumes(const Mesh& mesh) {
  std::vector<double> volumes(mesh.node_count());
  for (Index element = 0; element < mesh.element_count(); ++element) {
    const auto nodes = mesh.nodes_of(element);
    // The shape function of a quadratic element's vertex has a negative integral.
    NodeValues shares = shape_integrals(mesh, element);
    if (cell_of(mesh, element).is_quadratic())
      shares.fill(element_volume(mesh, element) / static_cast<double>(nodes.size()));
    for (std::size_t k = 0; k < nodes.size(); ++k) volumes[nodes[k]] += shares[k];
  }
  return volumes;
}

std::vector<double> centroids(const Mesh& mesh) {
  std::vector<double> centres(3 * mesh.element_count());
  for (Index element = 0; element < mesh.element_count(); ++element) {
    std::copy_n(centroid(mesh, element).values, 3, &centres[3 * element]);
  }
  return centres;
}

Incidence incidence(const Mesh& mesh) {
  Incidence table{std::vector<std::int32_t>(mesh.node_count() + 1)};
  for (const Index node : mesh.elements) {
    if (node != Mesh::no_node) ++table.offsets[node];
  }
  std::partial_sum(table.offsets.begin(), table.offsets.end(), table.offsets.begin());
  table.corners.resize(table.offsets.back());
  // Filling from the back leaves each node's corners ascending, and its offset at their start.
  for (auto corner = static_cast<std::int32_t>(mesh.elements.size()); corner-- > 0;) {
    if (mesh.elements[corner] != Mesh::no_node) table.corners[--table.offsets[mesh.elements[corner]]] = corner;
  }
  return table;
}

}  // namespace detail
}  // namespace fempinn
