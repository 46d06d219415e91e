#include <algorithm>
#include <optional>
#include <utility>

#include <fempinn/autodiff/layout.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/fem/background_lattice.hpp>
#include <fempinn/fem/lattice_map.hpp>
#include <fempinn/fem/sparse.hpp>
#include <fempinn/fem/topology.hpp>

namespace fempinn {

struct LatticeMap::State : std::enable_shared_from_this<State> {
  enum Route { nodes_in, nodes_out, elements_in, elements_out, route_count };
  static bool is_nodal(Route route) { return route == nodes_in || route == nodes_out; }
  static bool goes_in(Route route) { return route == nodes_in || route == elements_in; }

  State(Engine& engine, const Mesh& mesh) : engine(engine), mesh(mesh), block(detail::find_block(mesh)) {
    if (!block) background.emplace(mesh);
    extents = block ? block->extents : background->extents();
    is_identity =
        block && mesh.node_count() == point_count() && std::is_sorted(block->points.begin(), block->points.end());
  }

  Engine& engine;
  const Mesh& mesh;
  std::optional<detail::BlockLayout> block;
  std::optional<detail::BackgroundLattice> background;
  std::array<Index, 3> extents;
  bool is_identity;

  /// In float32 and float64.
  std::array<std::array<std::optional<detail::SparseMap>, 2>, route_count> maps;
  std::array<Variable, 2> occupancy;

  Index point_count() const { return extents[0] * extents[1] * extents[2]; }
  Index item_count(Route route) const { return is_nodal(route) ? mesh.node_count() : mesh.element_count(); }

  /// Calls add(point, weight) for the lattice points of each node or element in turn, and then end_item().
  void visit(Route route, detail::PointWeights add, FunctionRef<void()> end_item) const {
    const detail::Incidence lists = background && is_nodal(route) ? detail::incidence(mesh) : detail::Incidence{};
    for (Index item = 0; item < item_count(route); ++item) {
      if (block && is_nodal(route)) {
        if (block->points[item] >= 0) add(block->points[item], 1);
      } else if (block) {
        for (int corner = 0; corner < 8; ++corner) add(block->points[mesh.elements[8 * item + corner]], 1);
      } else if (!is_nodal(route)) {
        background->spread_element(detail::element_shape(mesh, item), 1, add);
      } else if (route == nodes_in) {
        for (Index k = lists.offsets[item]; k < lists.offsets[item + 1]; ++k) {
          background->spread_corner(detail::element_shape(mesh, lists.corners[k] / 8), lists.corners[k] % 8, add);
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
    pattern.starts.reserve(item_count(route) + 1);
    pattern.columns.reserve(entries);
    result.weights.reserve(entries);
    std::vector<std::int32_t> last_entry(point_count(), -1);
    std::vector<double> totals(goes_in(route) ? point_count() : item_count(route));
    const auto add = [&](Index point, double weight) {
      if (last_entry[point] < pattern.starts.back()) {
        last_entry[point] = static_cast<std::int32_t>(pattern.entries());
        pattern.columns.push_back(static_cast<std::int32_t>(point));
        result.weights.push_back(0);
      }
      result.weights[last_entry[point]] += weight;
      totals[goes_in(route) ? point : pattern.rows()] += weight;
    };
    visit(route, add, [&] { pattern.end_row(); });
    for (Index item = 0; item < pattern.rows(); ++item) {
      for (Index k = pattern.starts[item]; k < pattern.starts[item + 1]; ++k) {
        result.weights[k] /= totals[goes_in(route) ? pattern.columns[k] : item];
      }
    }
    return result;
  }

  /// Between [B, items, C] and [B, points, C]. It makes the map if this is its first use.
  Tensor apply(Route route, const Tensor& values) {
    if (is_identity && is_nodal(route)) return values;
    // A permutation's inverse is its transpose.
    const Route stored = block && route == nodes_in ? nodes_out : route;
    std::optional<detail::SparseMap>& map = maps[stored][values.dtype() == DType::float64];
    if (!map) {
      constexpr std::array names{"nodes to lattice", "lattice to nodes", "elements to lattice", "lattice to elements"};
      const Index entries = count_entries(stored);
      map.emplace(engine, names[stored], Role::mesh,
                  detail::SparseMap::Size{item_count(stored), point_count(), entries}, values.dtype(),
                  [self = shared_from_this(), stored, entries] { return self->matrix(stored, entries); });
    }
    return goes_in(route) ? map->transposed()(values) : (*map)(values);
  }

  Tensor to_image(const char* name, Route route, const Tensor& field) {
    const Shape shape = field.shape();
    if (shape.rank() != 3 || shape[1] != item_count(route)) {
      detail::refuse("{}: expected [B, {}, C], but got {}", name, item_count(route), shape.text());
    }
    return reshape(apply(route, field), {shape[0], extents[0], extents[1], extents[2], shape[2]});
  }

  Tensor from_image(const char* name, Route route, const Tensor& image) {
    const Shape shape = image.shape();
    if (shape.rank() != 5 || !std::equal(extents.begin(), extents.end(), shape.begin() + 1)) {
      detail::refuse("{}: expected [B, {}, {}, {}, C], but got {}", name, extents[0], extents[1], extents[2],
                     shape.text());
    }
    return apply(route, reshape(image, {shape[0], point_count(), shape[4]}));
  }

  std::vector<double> filled_shares() const {
    std::vector<double> shares(point_count());
    if (block) {
      for (const Index node : mesh.elements) shares[block->points[node]] += 0.125;
      return shares;
    }
    const double cell = background->cell_volume();
    for (Index element = 0; element < mesh.element_count(); ++element) {
      background->spread_element(detail::element_shape(mesh, element), 2,
                                 [&](Index point, double volume) { shares[point] += volume / cell; });
    }
    return shares;
  }
};

LatticeMap::LatticeMap(Engine& engine, const Mesh& mesh) : state_(std::make_shared<State>(engine, mesh)) {}

const std::array<Index, 3>& LatticeMap::extents() const { return state_->extents; }
bool LatticeMap::is_block() const { return state_->block.has_value(); }

Tensor LatticeMap::to_lattice(const Tensor& nodal) const {
  return state_->to_image("to_lattice", State::nodes_in, nodal);
}

Tensor LatticeMap::from_lattice(const Tensor& image) const {
  return state_->from_image("from_lattice", State::nodes_out, image);
}

Tensor LatticeMap::elements_to_lattice(const Tensor& field) const {
  return state_->to_image("elements_to_lattice", State::elements_in, field);
}

Tensor LatticeMap::elements_from_lattice(const Tensor& image) const {
  return state_->from_image("elements_from_lattice", State::elements_out, image);
}

Tensor LatticeMap::occupancy(Tape& tape, DType dtype) const {
  Variable& table = state_->occupancy[dtype == DType::float64];
  if (!table) {
    table = state_->engine.variable("occupancy", Role::mesh, {1, extents()[0], extents()[1], extents()[2], 1}, dtype);
    state_->engine.defer([state = state_, table] { table.write(state->filled_shares()); },
                         state_->point_count() * sizeof(double));
  }
  return tape.read(table);
}

}  // namespace fempinn
