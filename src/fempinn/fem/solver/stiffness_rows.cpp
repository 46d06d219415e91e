#include <fempinn/fem/solver/stiffness_rows.hpp>

#include <algorithm>

#include <fempinn/fem/element_matrix.hpp>

namespace fempinn::detail {
namespace {

Pattern node_graph(const Mesh& mesh, std::span<const std::uint8_t> free) {
  const Incidence at = incidence(mesh);
  // A node is skipped in the rows up to `seen`, so one with no unknowns is skipped in all.
  std::vector<Index> seen(mesh.node_count());
  for (Index node = 0; node < mesh.node_count(); ++node) {
    seen[node] = (free[3 * node] | free[3 * node + 1] | free[3 * node + 2]) != 0 ? -1 : mesh.node_count();
  }
  Pattern graph;
  graph.columns.reserve(27 * mesh.node_count());
  for (Index node = 0; node < mesh.node_count(); ++node) {
    for (Index k = at.offsets[node]; k < at.offsets[node + 1] && seen[node] != mesh.node_count(); ++k) {
      for (const std::int32_t neighbour : std::span(&mesh.elements[at.corners[k] / 8 * 8], 8)) {
        if (seen[neighbour] >= node) continue;
        seen[neighbour] = node;
        graph.columns.push_back(neighbour);
      }
    }
    std::sort(graph.columns.begin() + graph.starts.back(), graph.columns.end());
    graph.end_row();
  }
  return graph;
}

}  // namespace

std::vector<std::uint8_t> free_unknowns(const Mesh& mesh, std::span<const std::uint8_t> fixed) {
  std::vector<std::uint8_t> free(mesh.nodes.size(), 0);
  for (const Index node : mesh.elements) {
    for (Index k = 3 * node; k < 3 * node + 3; ++k) free[k] = fixed.empty() || fixed[k] == 0 ? 1 : 0;
  }
  return free;
}

StiffnessRows::StiffnessRows(const Body& body, std::vector<std::uint8_t> free)
    : body_(body),
      free_(std::move(free)),
      grid_(3, node_graph(body.mesh(), free_), body.mesh().nodes),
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
    for (const std::int32_t node : std::span(&body.mesh().elements[8 * element], 8)) {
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

  for (const Index element : chunk_elements_[chunk]) {
    const std::int32_t* corners = &body_.mesh().elements[8 * element];
    ElementMatrix matrix = element_stiffness(body_.mesh(), element, body_.poisson(element), body_.rule());
    for (int held = 0; held < 24; ++held) {
      if (free_[3 * Index{corners[held / 3]} + held % 3] != 0) continue;
      for (int k = 0; k < 24; ++k) matrix[24 * held + k] = matrix[24 * k + held] = 0;
    }
    const double modulus = young[element];
    for (int a = 0; a < 8; ++a) {
      const Index row = places_[corners[a]] - grid_.chunks.starts[chunk];
      if (row < 0 || row >= std::ssize(nodes)) continue;
      const std::span<const std::int32_t> neighbours = grid_.graph[corners[a]];
      for (int b = 0; b < 8; ++b) {
        if (places_[corners[b]] < 0) continue;
        const Index entry = std::lower_bound(neighbours.begin(), neighbours.end(), corners[b]) - neighbours.begin();
        double* block = &rows[offsets[row] + 9 * entry];
#pragma GCC unroll 9
        for (int k = 0; k < 9; ++k) block[k] += modulus * matrix[24 * (3 * a + k / 3) + 3 * b + k % 3];
      }
    }
  }
  for (std::size_t row = 0; row < nodes.size(); ++row) visit(nodes[row], &rows[offsets[row]]);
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
