#include <fempinn/solve/reference/stiffness_rows.hpp>

#include <algorithm>

#include <fempinn/fem/element_matrices.hpp>
#include <fempinn/linalg/lanes.hpp>
#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {
namespace {

Pattern node_graph(const Mesh& mesh, std::span<const std::uint8_t> free, ThreadPool& pool) {
  const Incidence at = incidence(mesh);
  const auto nodes = static_cast<std::int32_t>(mesh.node_count());
  return Pattern::of_ranges(nodes, pool, [&](Index begin, Index end, Pattern& graph) {
    // A node is skipped in the rows up to `seen`, so one with no unknowns is skipped in all.
    std::vector<std::int32_t> seen(nodes);
    for (Index node = 0; node < nodes; ++node) {
      seen[node] = (free[3 * node] | free[3 * node + 1] | free[3 * node + 2]) != 0 ? -1 : nodes;
    }
    graph.columns.reserve(27 * (end - begin));
    for (auto node = static_cast<std::int32_t>(begin); node < end; ++node) {
      for (Index k = at.offsets[node]; k < at.offsets[node + 1] && seen[node] != nodes; ++k) {
        for (const std::int32_t neighbour : mesh.nodes_of(mesh.element_at(at.corners[k]))) {
          if (seen[neighbour] >= node) continue;
          seen[neighbour] = node;
          graph.columns.push_back(neighbour);
        }
      }
      graph.end_sorted_row();
    }
  });
}

/// Adds `modulus` times one corner's row of an element matrix to that node's blocks. `order` lists the corners with
/// unknowns by ascending node, so they are all found in one walk along the node's neighbours.
FEMPINN_FMA_CLONES void add_corner_row(const double* row, double modulus, const std::int32_t* corners,
                                       std::span<const int> order, const std::int32_t* neighbour, double* block) {
  for (const int b : order) {
    for (; *neighbour != corners[b]; ++neighbour) block += 9;
    const double* source = row + 9 * b;
    FEMPINN_UNROLL
    for (int k = 0; k < 8; k += 4) {
      store_lanes(load_lanes<FourDoubles>(block + k) + modulus * load_lanes<FourDoubles>(source + k), block + k);
    }
    block[8] += modulus * source[8];
  }
}

}  // namespace

std::vector<std::uint8_t> free_unknowns(const Mesh& mesh, std::span<const std::uint8_t> fixed) {
  std::vector<std::uint8_t> free(mesh.nodes.size(), 0);
  for (const Index node : mesh.elements) {
    if (node == Mesh::no_node) continue;
    for (Index k = 3 * node; k < 3 * node + 3; ++k) free[k] = fixed.empty() || fixed[k] == 0 ? 1 : 0;
  }
  return free;
}

StiffnessRows::StiffnessRows(const Body& body, std::vector<std::uint8_t> free, bool laplacian, ThreadPool& pool)
    : body_(body),
      laplacian_(laplacian),
      free_(std::move(free)),
      grid_(3, node_graph(body.mesh(), free_, pool), body.mesh().nodes, pool),
      places_(body.node_count(), -1) {
  const Pattern& chunks = grid_.chunks;
  std::vector<std::int32_t> chunk_of(body.node_count(), -1);
  for (std::int32_t chunk = 0; chunk < chunks.rows(); ++chunk) {
    for (std::int32_t place = chunks.starts[chunk]; place < chunks.starts[chunk + 1]; ++place) {
      places_[chunks.columns[place]] = place;
      chunk_of[chunks.columns[place]] = chunk;
    }
  }
  Pattern element_chunks;
  for (Index element = 0; element < body.element_count(); ++element) {
    auto& columns = element_chunks.columns;
    for (const std::int32_t node : body.mesh().nodes_of(element)) {
      const auto row = columns.begin() + element_chunks.starts.back();
      if (chunk_of[node] >= 0 && std::find(row, columns.end(), chunk_of[node]) == columns.end()) {
        columns.push_back(chunk_of[node]);
      }
    }
    element_chunks.end_row();
  }
  chunk_elements_ = element_chunks.transposed(chunks.rows());
}

void StiffnessRows::assemble(std::span<const double> young, Index chunk, RowVisitor visit) const {
  const std::span<const std::int32_t> nodes = grid_.chunks[chunk];
  std::vector<std::size_t> offsets{0};
  for (const std::int32_t node : nodes) offsets.push_back(offsets.back() + 9 * grid_.graph[node].size());
  std::vector<double> rows(offsets.back(), 0);

  const Mesh& mesh = body_.mesh();
  ElementMatrices matrices(body_, laplacian_);
  for (const Index element : chunk_elements_[chunk]) {
    matrices.load(element);
    const auto corners = mesh.nodes_of(element);
    std::array<int, most_cell_nodes> order{};
    auto end = order.begin();
    for (int b = 0; b < std::ssize(corners); ++b) {
      if (places_[corners[b]] >= 0) *end++ = b;
    }
    std::sort(order.begin(), end, [&](int a, int b) { return corners[a] < corners[b]; });
    for (int a = 0; a < std::ssize(corners); ++a) {
      const Index row = places_[corners[a]] - grid_.chunks.starts[chunk];
      if (row < 0 || row >= std::ssize(nodes)) continue;
      add_corner_row(matrices.row(a), young[element], corners.data(), {order.begin(), end},
                     grid_.graph[corners[a]].data(), &rows[offsets[row]]);
    }
  }

  for (std::size_t row = 0; row < nodes.size(); ++row) {
    clear_supported(free_, nodes[row], grid_.graph[nodes[row]], &rows[offsets[row]]);
    visit(nodes[row], &rows[offsets[row]]);
  }
}

std::size_t StiffnessRows::scratch_bytes(int threads) const {
  std::size_t most = 0;
  for (Index chunk = 0; chunk < grid_.chunks.rows(); ++chunk) {
    std::size_t blocks = 0;
    for (const std::int32_t node : grid_.chunks[chunk]) blocks += grid_.graph[node].size() + 1;
    most = std::max(most, blocks);
  }
  return most * 9 * sizeof(double) * std::min<Index>(threads, grid_.chunks.rows());
}

}  // namespace fempinn::detail
