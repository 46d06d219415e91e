#include <fempinn/solve/reference/stiffness_rows.hpp>

#include <algorithm>

#include <fempinn/linalg/lanes.hpp>
#include <fempinn/mesh/topology.hpp>

namespace fempinn::detail {
namespace {

int width_of(const Body& body) { return body.law().unknown == Unknown::scalar ? 1 : 3; }

std::vector<std::uint8_t> free_in_width(const Elimination& elimination, int width) {
  std::vector<std::uint8_t> free(elimination.free().size() / 3 * width);
  for (std::size_t k = 0; k < free.size(); ++k) free[k] = elimination.free()[width == 1 ? 3 * k : k];
  return free;
}

/// For each element, the nodes of the unknowns that move it.
Pattern reached_nodes(const Mesh& mesh, const Elimination& elimination) {
  const std::span<const std::uint8_t> free = elimination.free();
  Pattern reached;
  reached.columns.reserve(mesh.elements.size());
  std::vector<std::int32_t> seen(mesh.node_count(), -1);
  for (std::int32_t element = 0; element < mesh.element_count(); ++element) {
    const auto reach = [&](Index node) {
      if (std::exchange(seen[node], element) != element) reached.columns.push_back(static_cast<std::int32_t>(node));
    };
    for (const Index node : mesh.nodes_of(element)) {
      if ((free[3 * node] | free[3 * node + 1] | free[3 * node + 2]) != 0) reach(node);
      for (int axis = 0; axis < 3 && !elimination.dependents().empty(); ++axis) {
        const Elimination::Dependent* row = elimination.dependent(3 * node + axis);
        for (std::size_t k = 0; row && k < row->terms.size(); ++k) {
          if (free[row->terms[k].dof] != 0) reach(row->terms[k].dof / 3);
        }
      }
    }
    reached.end_row();
  }
  return reached;
}

Pattern node_graph(const Pattern& reached, Index nodes, ThreadPool& pool) {
  const Pattern elements_at = reached.transposed(nodes);
  return Pattern::of_ranges(nodes, pool, [&](Index begin, Index end, Pattern& graph) {
    std::vector<std::int32_t> seen(nodes, -1);
    graph.columns.reserve(27 * (end - begin));
    for (auto node = static_cast<std::int32_t>(begin); node < end; ++node) {
      for (const Index element : elements_at[node]) {
        for (const std::int32_t neighbour : reached[element]) {
          if (std::exchange(seen[neighbour], node) != node) graph.columns.push_back(neighbour);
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

class StiffnessRows::ChunkRows {
 public:
  ChunkRows(const StiffnessRows& owner, Index chunk)
      : owner_(owner), grid_(owner.grid_), nodes_(grid_.chunks[chunk]), first_place_(grid_.chunks.starts[chunk]) {
    for (const std::int32_t node : nodes_)
      offsets_.push_back(offsets_.back() + grid_.width * grid_.width * grid_.graph[node].size());
    rows_.resize(offsets_.back());
  }

  void add(std::span<const std::int32_t> corners, const UnitStiffness& matrix, double modulus) {
    std::array<int, most_cell_nodes> order{};
    auto end = order.begin();
    bool is_constrained = false;
    for (int b = 0; b < std::ssize(corners); ++b) {
      if (owner_.places_[corners[b]] >= 0) *end++ = b;
      for (int axis = 0; axis < 3; ++axis)
        is_constrained = is_constrained || owner_.elimination_.dependent(3 * Index{corners[b]} + axis);
    }
    if (is_constrained) return add_constrained(corners, matrix, modulus);
    std::sort(order.begin(), end, [&](int a, int b) { return corners[a] < corners[b]; });
    for (int a = 0; a < std::ssize(corners); ++a) {
      double* row = row_of(corners[a]);
      if (!row) continue;
      const std::int32_t* neighbour = grid_.graph[corners[a]].data();
      if (grid_.width == 3)
        add_corner_row(matrix.row(a), modulus, corners.data(), {order.begin(), end}, neighbour, row);
      for (auto b = order.begin(); grid_.width == 1 && b != end; ++b) {
        for (; *neighbour != corners[*b]; ++neighbour) ++row;
        *row += modulus * matrix.row(a)[*b];
      }
    }
  }

  void hand_over(RowVisitor visit) {
    for (std::size_t row = 0; row < nodes_.size(); ++row) {
      clear_supported(grid_.width, owner_.free_, nodes_[row], grid_.graph[nodes_[row]], &rows_[offsets_[row]]);
      visit(nodes_[row], &rows_[offsets_[row]]);
    }
  }

 private:
  /// An unknown of the body, with its weight in one of the element's degrees of freedom.
  struct Share {
    Index dof;
    int local;
    double weight;
  };

  /// Null for a node of another chunk.
  double* row_of(Index node) {
    const Index row = owner_.places_[node] - first_place_;
    return row < 0 || row >= std::ssize(nodes_) ? nullptr : &rows_[offsets_[row]];
  }

  void add_constrained(std::span<const std::int32_t> corners, const UnitStiffness& matrix, double modulus) {
    const Elimination& elimination = owner_.elimination_;
    shares_.clear();
    for (int local = 0; local < 3 * std::ssize(corners); ++local) {
      const Equation::Term own{3 * Index{corners[local / 3]} + local % 3, 1};
      const Elimination::Dependent* dependent = elimination.dependent(own.dof);
      for (const auto& [dof, weight] : dependent ? std::span(dependent->terms) : std::span(&own, 1)) {
        if (elimination.free()[dof] != 0) shares_.push_back({dof, local, weight});
      }
    }
    std::ranges::sort(shares_, {}, [](const Share& share) { return std::pair(share.dof, share.local); });
    const int width = grid_.width;
    for (const Share& a : shares_) {
      double* block = row_of(a.dof / 3);
      const std::int32_t* neighbour = grid_.graph[a.dof / 3].data();
      for (auto b = shares_.begin(); block && b != shares_.end(); ++b) {
        for (; *neighbour != b->dof / 3; ++neighbour) block += width * width;
        block[width * (a.dof % 3) + b->dof % 3] += modulus * a.weight * b->weight * matrix(a.local, b->local);
      }
    }
  }

  const StiffnessRows& owner_;
  const Grid& grid_;
  std::span<const std::int32_t> nodes_;
  Index first_place_;
  std::vector<std::size_t> offsets_{0};
  std::vector<double> rows_;
  std::vector<Share> shares_;
};

StiffnessRows::StiffnessRows(const Body& body, const Elimination& elimination, bool laplacian, ThreadPool& pool)
    : StiffnessRows(body, elimination, reached_nodes(body.mesh(), elimination), laplacian, pool) {}

StiffnessRows::StiffnessRows(const Body& body, const Elimination& elimination, const Pattern& reached, bool laplacian,
                             ThreadPool& pool)
    : body_(body),
      elimination_(elimination),
      laplacian_(laplacian),
      free_(free_in_width(elimination, width_of(body))),
      grid_(width_of(body), node_graph(reached, body.node_count(), pool), body.mesh().nodes, pool),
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
    for (const std::int32_t node : reached[element]) {
      const auto row = columns.begin() + element_chunks.starts.back();
      if (std::find(row, columns.end(), chunk_of[node]) == columns.end()) columns.push_back(chunk_of[node]);
    }
    element_chunks.end_row();
  }
  chunk_elements_ = element_chunks.transposed(chunks.rows());
}

void StiffnessRows::set_regions(std::vector<std::int32_t> regions) {
  grid_.regions = std::move(regions);
  if (elimination_.dependents().empty()) return;
  const std::vector<bool> is_used = used_nodes(body_.mesh());
  grid_.regions.resize(body_.node_count());
  for (std::int32_t node = 0; node < body_.node_count(); ++node) {
    if (!is_used[node]) grid_.regions[node] = -1 - node;
  }
}

void StiffnessRows::assemble(std::span<const double> young, Index chunk, RowVisitor visit) const {
  ElementMatrices matrices(body_, laplacian_, chunk_elements_[chunk]);
  const auto source = [&](Index element) {
    matrices.load_with_films(element, young[element]);
    return std::pair<const UnitStiffness*, double>(&matrices, young[element]);
  };
  assemble(ElementSource(source), chunk, visit);
}

void StiffnessRows::assemble(ElementSource source, Index chunk, RowVisitor visit) const {
  ChunkRows rows(*this, chunk);
  for (const Index element : chunk_elements_[chunk]) {
    const auto [matrix, modulus] = source(element);
    rows.add(body_.mesh().nodes_of(element), *matrix, modulus);
  }
  rows.hand_over(visit);
}

std::size_t StiffnessRows::scratch_bytes(int threads) const {
  std::size_t most = 0;
  for (Index chunk = 0; chunk < grid_.chunks.rows(); ++chunk) {
    std::size_t blocks = 0;
    for (const std::int32_t node : grid_.chunks[chunk]) blocks += grid_.graph[node].size() + 1;
    most = std::max(most, blocks);
  }
  return most * grid_.width * grid_.width * sizeof(double) * std::min<Index>(threads, grid_.chunks.rows());
}

}  // namespace fempinn::detail
