#include <fempinn/fem/lattice/lattice_map.hpp>

#include <algorithm>
#include <optional>
#include <utility>

#include <fempinn/autodiff/layout.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/fem/lattice/background_lattice.hpp>
#include <fempinn/linalg/sparse.hpp>
#include <fempinn/mesh/topology.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn {
namespace {

/// A block of nodes as a block of elements, each at the place of its first corner.
detail::BlockLayout cells_of(const detail::BlockLayout& nodes, const Mesh& mesh) {
  const auto [depth, height, width] = nodes.extents;
  detail::BlockLayout cells{{depth - 1, height - 1, width - 1}, std::vector<std::int32_t>(mesh.element_count())};
  for (Index element = 0; element < mesh.element_count(); ++element) {
    Index first = depth * height * width;
    for (const Index node : mesh.nodes_of(element)) {
      first = std::min<Index>(first, nodes.points[node]);
    }
    const Index row = first / (height * width) * (height - 1) + first / width % height;
    cells.points[element] = static_cast<std::int32_t>(row * (width - 1) + first % width);
  }
  return cells;
}

}  // namespace

struct LatticeMap::State : std::enable_shared_from_this<State> {
  enum Route { inward, outward };

  State(Engine& engine, const Mesh& mesh, Located located, double spacing)
      : engine(engine), mesh(mesh), is_nodal(located == Located::at_nodes), block(detail::find_block(mesh)) {
    if (!block) background.emplace(mesh, is_nodal, spacing);
    if (block && !is_nodal) block = cells_of(*block, mesh);
    extents = block ? block->extents : background->extents();
    is_identity = block && item_count() == point_count() && std::is_sorted(block->points.begin(), block->points.end());
  }

  Engine& engine;
  const Mesh& mesh;
  bool is_nodal;
  std::optional<detail::BlockLayout> block;
  std::optional<detail::BackgroundLattice> background;
  std::array<Index, 3> extents;
  bool is_identity;

  /// By route, and in float32 and float64.
  std::array<std::array<std::optional<detail::SparseMap>, 2>, 2> maps;
  std::array<Variable, 2> occupancy, support;
  std::vector<bool> reached;
  bool is_sparse = false;

  Index point_count() const { return extents[0] * extents[1] * extents[2]; }
  Index item_count() const { return is_nodal ? mesh.node_count() : mesh.element_count(); }

  /// Calls add(point, weight) for the lattice points of each node or element in turn, and then end_item().
  void visit(Route route, detail::PointWeights add, FunctionRef<void()> end_item) const {
    const detail::Incidence lists = background && is_nodal ? detail::incidence(mesh) : detail::Incidence{};
    for (Index item = 0; item < item_count(); ++item) {
      if (block) {
        if (block->points[item] >= 0) add(block->points[item], 1);
      } else if (!is_nodal) {
        background->spread_element(item, 1, add);
      } else if (route == inward) {
        for (Index k = lists.offsets[item]; k < lists.offsets[item + 1]; ++k) {
          background->spread_node(mesh.element_at(lists.corners[k]), lists.corners[k] % mesh.width, add);
        }
      } else if (lists.offsets[item] < lists.offsets[item + 1]) {
        background->spread(detail::position(mesh, item), 1, add);
      }
      end_item();
    }
  }

  Index count_entries(Route route) const {
    std::vector<std::int32_t> last_item(point_count(), -1);
    Index entries = 0;
    std::int32_t item = 0;
    visit(
        route, [&](Index point, double) { entries += std::exchange(last_item[point], item) != item; }, [&] { ++item; });
    return entries;
  }

  /// [items, points], scaled so that the weights of each value that the route gives add up to 1.
  detail::SparseMatrix matrix(Route route, Index entries) const {
    detail::SparseMatrix result;
    detail::Pattern& pattern = result.pattern;
    pattern.starts.reserve(item_count() + 1);
    pattern.columns.reserve(entries);
    result.weights.reserve(entries);
    std::vector<std::int32_t> last_entry(point_count(), -1);
    std::vector<double> totals(route == inward ? point_count() : item_count());
    const auto add = [&](Index point, double weight) {
      if (last_entry[point] < pattern.starts.back()) {
        last_entry[point] = static_cast<std::int32_t>(pattern.entries());
        pattern.columns.push_back(static_cast<std::int32_t>(point));
        result.weights.push_back(0);
      }
      result.weights[last_entry[point]] += weight;
      totals[route == inward ? point : pattern.rows()] += weight;
    };
    visit(route, add, [&] { pattern.end_row(); });
    for (Index item = 0; item < pattern.rows(); ++item) {
      for (Index k = pattern.starts[item]; k < pattern.starts[item + 1]; ++k) {
        result.weights[k] /= totals[route == inward ? pattern.columns[k] : item];
      }
    }
    return result;
  }

  std::size_t matrix_scratch_bytes() const {
    const Index incidence = background && is_nodal ? mesh.node_count() + 1 + std::ssize(mesh.elements) : 0;
    return (incidence + point_count()) * sizeof(std::int32_t) + std::max(point_count(), item_count()) * sizeof(double);
  }

  /// Between [B, items, C] and [B, points, C]. It makes the map if this is its first use.
  Tensor apply(Route route, const Tensor& values) {
    if (is_identity) return values;
    // A permutation's inverse is its transpose.
    const Route stored = block ? outward : route;
    std::optional<detail::SparseMap>& map = maps[stored][values.dtype() == DType::float64];
    if (!map) {
      constexpr std::array names{"mesh to lattice", "lattice to mesh"};
      const Index entries = count_entries(stored);
      map.emplace(
          engine, names[stored], Role::mesh, detail::SparseSize{item_count(), point_count(), entries}, values.dtype(),
          [self = shared_from_this(), stored, entries] { return self->matrix(stored, entries); },
          matrix_scratch_bytes());
    }
    return route == inward ? map->transposed()(values) : (*map)(values);
  }

  /// Reads a field [1, D, H, W, 1] of the lattice. It makes the table if this is its first use.
  Tensor read(Tape& tape, std::array<Variable, 2>& tables, const char* name, DType dtype,
              std::vector<double> (State::*values)() const) {
    Variable& table = tables[dtype == DType::float64];
    if (!table) {
      table = engine.variable(name, Role::mesh, {1, extents[0], extents[1], extents[2], 1}, dtype);
      engine.defer([self = shared_from_this(), table, values] { table.write((*self.*values)()); },
                   point_count() * sizeof(double));
    }
    return tape.read(table);
  }

  void find_reached() {
    reached.resize(point_count());
    for (const Route route : {inward, outward})
      visit(
          route, [&](Index point, double) { reached[point] = true; }, [] {});
    // Keeping the rest at zero costs about what skipping a quarter of the lattice saves.
    is_sparse = 4 * std::count(reached.begin(), reached.end(), false) > point_count();
  }

  std::vector<double> reached_points() const { return {reached.begin(), reached.end()}; }

  std::vector<double> filled_shares() const {
    if (block && !is_nodal) return std::vector<double>(point_count(), 1);
    std::vector<double> shares(point_count());
    if (block) {
      for (const Index node : mesh.elements) shares[block->points[node]] += 0.125;
      return shares;
    }
    const double cell = background->cell_volume();
    for (Index element = 0; element < mesh.element_count(); ++element) {
      background->spread_element(element, 2, [&](Index point, double volume) { shares[point] += volume / cell; });
    }
    return shares;
  }
};

LatticeMap::LatticeMap(Engine& engine, const Mesh& mesh, Located located, double spacing) {
  if (!(spacing > 0)) detail::refuse("LatticeMap: the spacing must be positive, but is {}", spacing);
  validate(mesh, "LatticeMap");
  state_ = std::make_shared<State>(engine, mesh, located, spacing);
}

const std::array<Index, 3>& LatticeMap::extents() const { return state_->extents; }

std::array<Index, 3> LatticeMap::extents_of(const Mesh& mesh) {
  const std::optional<detail::BlockLayout> block = detail::find_block(mesh);
  return block ? block->extents : detail::BackgroundLattice(mesh, true, 1).extents();
}

bool LatticeMap::is_block() const { return state_->block.has_value(); }

Tensor LatticeMap::to_lattice(const Tensor& field) const {
  const Shape shape = field.shape();
  if (shape.rank() != 3 || shape[1] != state_->item_count()) {
    detail::refuse("to_lattice: expected [B, {}, C], but got {}", state_->item_count(), shape.text());
  }
  return reshape(state_->apply(State::inward, field), {shape[0], extents()[0], extents()[1], extents()[2], shape[2]});
}

Tensor LatticeMap::from_lattice(const Tensor& image) const {
  const Shape shape = image.shape();
  if (shape.rank() != 5 || !std::equal(extents().begin(), extents().end(), shape.begin() + 1)) {
    detail::refuse("from_lattice: expected [B, {}, {}, {}, C], but got {}", extents()[0], extents()[1], extents()[2],
                   shape.text());
  }
  return state_->apply(State::outward, reshape(image, {shape[0], state_->point_count(), shape[4]}));
}

Tensor LatticeMap::occupancy(Tape& tape, DType dtype) const {
  return state_->read(tape, state_->occupancy, "occupancy", dtype, &State::filled_shares);
}

Tensor LatticeMap::support(Tape& tape, DType dtype) const {
  if (is_block()) return {};
  if (state_->reached.empty()) state_->find_reached();
  return state_->is_sparse ? state_->read(tape, state_->support, "support", dtype, &State::reached_points) : Tensor();
}

}  // namespace fempinn
