#include <fempinn/fem/solver/stiffness_rows.hpp>

#include <algorithm>
#include <cmath>

#include <fempinn/fem/element_matrix.hpp>
#include <fempinn/fem/solver/lanes.hpp>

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

/// Element matrices. An element that is a shifted copy of the one before, as in a regular block, shares its matrix.
class ElementMatrices {
 public:
  ElementMatrices(const Body& body, bool laplacian) : body_(body), mesh_(body.mesh()), laplacian_(laplacian) {}

  const ElementMatrix& operator()(Index element) {
    if (!is_like_known(element)) {
      matrix_ = laplacian_ ? element_laplacian(mesh_, element, body_.rule().gauss_order)
                           : element_stiffness(mesh_, element, body_.poisson(element), body_.rule());
      known_ = element;
    }
    return matrix_;
  }

 private:
  bool is_like_known(Index element) const {
    if (known_ < 0 || body_.poisson(element) != body_.poisson(known_)) return false;
    const auto coordinate = [&](Index of, int k) {
      return mesh_.nodes[3 * Index{mesh_.elements[8 * of + k / 3]} + k % 3];
    };
    for (int k = 3; k < 24; ++k) {
      const double here = coordinate(element, k) - coordinate(element, k % 3);
      const double there = coordinate(known_, k) - coordinate(known_, k % 3);
      if (std::abs(here - there) > 1e-12 * std::abs(there)) return false;
    }
    return true;
  }

  const Body& body_;
  const Mesh& mesh_;
  bool laplacian_;
  Index known_ = -1;
  ElementMatrix matrix_{};
};

/// Zeroes what the blocks of a node's row hold for supported degrees of freedom.
void clear_supported(std::span<const std::uint8_t> free, Index node, std::span<const std::int32_t> neighbours,
                     double* block) {
  const auto is_whole = [&](Index at) { return (free[3 * at] & free[3 * at + 1] & free[3 * at + 2]) != 0; };
  const bool row_is_whole = is_whole(node);
  for (const Index other : neighbours) {
    if (!row_is_whole || !is_whole(other)) {
      for (int k = 0; k < 9; ++k) block[k] *= free[3 * node + k / 3] * free[3 * other + k % 3];
    }
    block += 9;
  }
}

}  // namespace

std::vector<std::uint8_t> free_unknowns(const Mesh& mesh, std::span<const std::uint8_t> fixed) {
  std::vector<std::uint8_t> free(mesh.nodes.size(), 0);
  for (const Index node : mesh.elements) {
    for (Index k = 3 * node; k < 3 * node + 3; ++k) free[k] = fixed.empty() || fixed[k] == 0 ? 1 : 0;
  }
  return free;
}

StiffnessRows::StiffnessRows(const Body& body, std::vector<std::uint8_t> free, bool laplacian)
    : body_(body),
      laplacian_(laplacian),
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

  const std::vector<std::int32_t>& elements = body_.mesh().elements;
  ElementMatrices matrices(body_, laplacian_);
  for (const Index element : chunk_elements_[chunk]) {
    const std::int32_t* corners = &elements[8 * element];
    const ElementMatrix& matrix = matrices(element);
    const double modulus = young[element];
    // In the order of their nodes, the corners are found in one walk along a row.
    std::array<int, 8> order{0, 1, 2, 3, 4, 5, 6, 7};
    std::sort(order.begin(), order.end(), [&](int a, int b) { return corners[a] < corners[b]; });
    const auto end = std::remove_if(order.begin(), order.end(), [&](int b) { return places_[corners[b]] < 0; });
    for (int a = 0; a < 8; ++a) {
      const Index row = places_[corners[a]] - grid_.chunks.starts[chunk];
      if (row < 0 || row >= std::ssize(nodes)) continue;
      const std::int32_t* neighbour = grid_.graph[corners[a]].data();
      double* block = &rows[offsets[row]];
      for (const int b : std::span(order.begin(), end)) {
        for (; *neighbour != corners[b]; ++neighbour) block += 9;
        const double* source = &matrix[72 * a + 3 * b];
        FEMPINN_UNROLL
        for (int i = 0; i < 3; ++i) {
          store_lanes(load_lanes<TwoDoubles>(block + 3 * i) + modulus * load_lanes<TwoDoubles>(source + 24 * i),
                      block + 3 * i);
          block[3 * i + 2] += modulus * source[24 * i + 2];
        }
      }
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
