#include <fempinn/fem/body.hpp>

#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <utility>

#include <fempinn/autodiff/elementwise.hpp>
#include <fempinn/autodiff/layout.hpp>
#include <fempinn/autodiff/reduction.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/fem/element_law.hpp>
#include <fempinn/fem/element_tables.hpp>
#include <fempinn/fem/film.hpp>
#include <fempinn/linalg/chebyshev.hpp>
#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/element_kinds.hpp>

namespace fempinn {

struct Body::State : std::enable_shared_from_this<State> {
  /// The elements of one cell and one rule. If there are several blocks, each has a mesh with all the nodes.
  struct Block {
    ElementRule rule;
    std::vector<std::int32_t> elements;  ///< Empty if the block has all the elements.
    Mesh own_mesh;
    int points = 0;
    detail::LawClass law = detail::LawClass::isotropic;
    std::unique_ptr<detail::TableWriter> writer;
    Variable element_list, connectivity, incidence;
    std::array<Variable, 2> properties;  ///< In float32 and float64.
  };

  struct Scratch {
    std::vector<double> poisson, anisotropy, table;
  };

  State(Engine& engine, const Mesh& mesh, const ElementRule& rule) : engine(engine), mesh(mesh), rule(rule) {}

  Engine& engine;
  const Mesh& mesh;
  ElementRule rule;
  std::vector<double> poisson;  ///< [E], one for all, or empty.
  Unknown unknown = Unknown::displacement;
  std::vector<double> anisotropy, film;
  std::vector<detail::Face> film_faces;
  Variable film_nodes, film_matrices;
  std::deque<Block> blocks;
  std::array<Variable, 2> volumes, point_volumes, corner_shares;
  bool has_moved = false;
  Scratch scratch_for_moves;

  BodyLaw law() const { return {unknown, poisson, anisotropy, film}; }
  ElementKind kind_of(Index element) const { return detail::kind_under(law(), mesh, rule, element); }
  const Mesh& mesh_of(const Block& block) const { return block.elements.empty() ? mesh : block.own_mesh; }

  std::span<const detail::CellPoint> points_of(Index element) const {
    return detail::cell_of(mesh, element).points(kind_of(element) == ElementKind::reduced);
  }

  void divide_into_blocks() {
    // The kernels of isotropic eight-node hexahedra take any mixture of kinds.
    std::map<std::tuple<std::size_t, detail::LawClass, ElementKind>, std::vector<std::int32_t>> lists;
    for (std::int32_t element = 0; element < mesh.element_count(); ++element) {
      const detail::LawClass own = detail::class_of(law(), element);
      const bool is_special = detail::is_hex8(mesh, element) && own == detail::LawClass::isotropic;
      lists[{mesh.nodes_of(element).size(), own, is_special ? ElementKind::full : kind_of(element)}].push_back(element);
    }
    for (auto& [key, elements] : lists) {
      const auto [width, own_law, kind] = key;
      const bool is_special = width == 8 && own_law == detail::LawClass::isotropic;
      if (width == 8 && !is_special && rule.gauss_order != 2) {
        detail::refuse("gauss_order {} is only for isotropic solids", rule.gauss_order);
      }
      Block& block = blocks.emplace_back();
      block.rule = {is_special && rule.kind == ElementKind::listed ? rule.kind : kind_of(elements[0]),
                    rule.gauss_order};
      block.law = own_law;
      block.points =
          width == 8 ? detail::gauss_rule(rule.gauss_order).count : static_cast<int>(points_of(elements[0]).size());
      if (lists.size() > 1 || static_cast<int>(width) != mesh.width) {
        block.own_mesh = {.nodes = mesh.nodes, .width = static_cast<int>(width)};
        for (const Index element : elements) {
          std::ranges::copy(mesh.nodes_of(element), std::back_inserter(block.own_mesh.elements));
          block.own_mesh.element_kinds.push_back(kind_of(element));
        }
        block.elements = std::move(elements);
      }
      block.writer = is_special ? detail::hex8_tables(mesh_of(block), block.rule, !poisson.empty())
                                : detail::cell_tables(mesh_of(block), kind, own_law);
    }
  }

  std::span<const double> poisson_of(const Block& block, std::vector<double>& own) const {
    if (poisson.size() <= 1 || block.elements.empty()) return poisson;
    own.resize(block.elements.size());
    std::ranges::transform(block.elements, own.begin(), [&](Index element) { return poisson[element]; });
    return own;
  }

  void fill_properties(const Block& block, const Variable& table, Scratch& scratch) const {
    BodyLaw own{unknown, poisson_of(block, scratch.poisson), anisotropy};
    if (!anisotropy.empty() && !block.elements.empty()) {
      scratch.anisotropy.clear();
      for (const Index element : block.elements) {
        std::copy_n(&anisotropy[detail::tensor_entries * element], detail::tensor_entries,
                    std::back_inserter(scratch.anisotropy));
      }
      own.anisotropy = scratch.anisotropy;
    }
    block.writer->fill_properties(table, own, scratch.table);
  }

  int film_width() const { return mesh.width > 8 ? detail::most_facet_nodes : 4; }

  void fill_film_nodes(const Variable& table) const {
    std::vector<std::int32_t> nodes;
    for (const detail::Face face : film_faces) {
      for (const int local : detail::facet_of(mesh, face).nodes)
        nodes.push_back(mesh.nodes_of(face / detail::element_sides)[local]);
      nodes.resize(detail::round_up<Index>(std::ssize(nodes), film_width()), Mesh::no_node);
    }
    table.write(nodes);
  }

  void fill_film_matrices(const Variable& table) const {
    const int width = film_width();
    std::array<double, sizeof(detail::FaceMass) / sizeof(double)> values{};
    for (Index k = 0; k < std::ssize(film_faces); ++k) {
      const detail::FaceMass mass = detail::face_mass(mesh, film_faces[k]);
      for (int i = 0; i < width * width; ++i) values[i] = film[film_faces[k]] * mass[i / width][i % width];
      table.write(std::span<const double>(values).first(width * width), k * width * width);
    }
  }

  void fill_connectivity(const Block& block, const Variable& table) const {
    std::vector<double> own;
    block.writer->fill_connectivity(table, poisson_of(block, own), has_moved);
  }

  void refill_properties(Scratch& scratch) const {
    for (const Block& block : blocks) {
      for (const Variable& table : block.properties) {
        if (table) fill_properties(block, table, scratch);
      }
    }
  }

  /// Makes the table if this is its first use. `fill` gets it when the engine binds.
  template <class Fill>
  Tensor read(Tape& tape, Variable& table, const char* name, const TensorType& type, std::size_t scratch_bytes,
              Fill fill) {
    if (!table) {
      table = engine.variable(name, Role::mesh, type.shape, type.dtype);
      engine.defer([alive = shared_from_this(), table, fill] { fill(table); }, scratch_bytes);
    }
    return tape.read(table);
  }

  detail::ElementBlock read_block(Tape& tape, Block& block, DType dtype) {
    const auto [properties, connectivity, incidence] = block.writer->shapes();
    const std::size_t scratch = block.writer->scratch_bytes() + (poisson.size() + anisotropy.size()) * sizeof(double);
    const Mesh& own = mesh_of(block);
    detail::ElementBlock result{{}, {}, block.rule, own.width, block.points, own.element_count(), block.law};
    result.tables = {
        read(tape, block.properties[dtype == DType::float64], "element properties", {properties, dtype}, scratch,
             [this, &block](const Variable& table) {
               Scratch passing;
               fill_properties(block, table, passing);
             }),
        read(tape, block.connectivity, "element nodes", {connectivity, DType::int32}, scratch,
             [this, &block](const Variable& table) { fill_connectivity(block, table); }),
        read(tape, block.incidence, "elements by node", {incidence, DType::int32}, scratch,
             [&block](const Variable& table) { block.writer->fill_incidence(table); })};
    if (block.elements.empty()) return result;
    result.elements = read(tape, block.element_list, "elements of a block", {{own.element_count()}, DType::int32}, 0,
                           [&block](const Variable& table) { table.write(block.elements); });
    return result;
  }

  /// Calls visit(point, its volume) for each Gauss point of an element.
  template <class Visitor>
  void visit_points(Index element, const Visitor& visit) const {
    Index number = 0;
    if (detail::is_hex8(mesh, element)) {
      const auto shape = detail::element_shape(mesh, element);
      for (const auto& point : detail::gauss_rule(rule.gauss_order)) {
        visit(number++, point.weight * frame_at(shape, point.at).jacobian);
      }
      return;
    }
    const detail::ElementNodes nodes(mesh, element);
    for (const auto& point : points_of(element)) visit(number++, point.weight * nodes.frame_at(point).jacobian);
  }

  void fill_volumes(const Variable& table) const {
    std::vector<double> values(mesh.element_count());
    for (Index element = 0; element < mesh.element_count(); ++element) {
      if (detail::is_hex8(mesh, element)) {
        values[element] = detail::element_volume(detail::element_shape(mesh, element), rule.gauss_order);
      } else {
        visit_points(element, [&](Index, double volume) { values[element] += volume; });
      }
    }
    table.write(values);
  }

  void fill_point_volumes(const Variable& table) const {
    std::vector<double> values(table.shape().size());
    for (Index element = 0; element < mesh.element_count(); ++element) {
      visit_points(element,
                   [&](Index point, double volume) { values[point * mesh.element_count() + element] = volume; });
    }
    table.write(values);
  }

  void fill_corner_shares(const Variable& table) const {
    std::vector<double> shares(mesh.node_count());
    for (const Index node : mesh.elements) {
      if (node != Mesh::no_node) ++shares[node];
    }
    for (double& share : shares) share = share > 0 ? 1 / share : 0;
    table.write(shares);
  }
};

namespace {

const Mesh& validated(const Mesh& mesh, int gauss_order) {
  detail::gauss_rule(gauss_order);
  validate(mesh, "Body", gauss_order);
  return mesh;
}

}  // namespace

Body::Body(Engine& engine, const Mesh& mesh, const ElementRule& rule, std::span<const double> poisson)
    : Body(with_law(engine, mesh, {.poisson = poisson}, rule)) {}

Body Body::with_law(Engine& engine, const Mesh& mesh, const BodyLaw& law, const ElementRule& rule) {
  return {detail::Internal(), engine, validated(mesh, rule.gauss_order), rule, law};
}

Body::Body(detail::Internal, Engine& engine, const Mesh& mesh, const ElementRule& rule, const BodyLaw& law)
    : state_(std::make_shared<State>(engine, mesh, rule)) {
  const auto copy = [&](const char* name, std::span<const double> values, Index width, std::vector<double>& own) {
    if (!values.empty() && std::ssize(values) != width * mesh.element_count()) {
      detail::refuse("the {} has {} values, for {} elements of {} each", name, values.size(), mesh.element_count(),
                     width);
    }
    own.assign(values.begin(), values.end());
  };
  copy("anisotropy", law.anisotropy, detail::tensor_entries, state_->anisotropy);
  copy("film", law.film, detail::element_sides, state_->film);
  if (!law.film.empty() && law.unknown != Unknown::scalar) detail::refuse("a film needs a scalar unknown");
  state_->film_faces = detail::filmed_faces(law.film);
  state_->unknown = law.unknown;

  const double none = 0;
  const bool needs_no_ratio = law.unknown == Unknown::scalar || !law.anisotropy.empty();
  const std::span<const double> poisson = law.poisson.empty() && needs_no_ratio ? std::span(&none, 1) : law.poisson;
  if (poisson.empty()) {
    if (rule.kind != ElementKind::full) detail::refuse("elements other than `full` need a Poisson's ratio");
    state_->divide_into_blocks();
    return;
  }
  if (rule.gauss_order == 1) {
    detail::refuse("gauss_order 1 leaves hourglass modes without stiffness: a material needs 2 or 3");
  }
  if (rule.kind == ElementKind::listed && mesh.element_kinds.empty()) {
    detail::refuse("the element is `listed`, but the mesh lists no kinds (/mesh/element_kinds)");
  }
  if (poisson.size() != 1 && std::ssize(poisson) != mesh.element_count()) {
    detail::refuse("there are {} Poisson's ratios for {} elements", poisson.size(), mesh.element_count());
  }
  for (Index element = 0; element < std::ssize(poisson); ++element) {
    if (poisson[element] > -1 && poisson[element] < 0.5) continue;
    detail::refuse("Poisson's ratio is {} in element {}, but it must lie between -1 and 0.5", poisson[element],
                   mesh.element_name(element));
  }
  const bool uniform = std::equal(poisson.begin() + 1, poisson.end(), poisson.begin());
  state_->poisson.assign(poisson.begin(), uniform ? poisson.begin() + 1 : poisson.end());
  state_->divide_into_blocks();
}

Engine& Body::engine() const { return state_->engine; }
const Mesh& Body::mesh() const { return state_->mesh; }
const ElementRule& Body::rule() const { return state_->rule; }
bool Body::has_material() const { return !state_->poisson.empty(); }

double Body::poisson(Index element) const {
  if (!has_material()) detail::refuse("the body has no Poisson's ratio");
  return state_->poisson[state_->poisson.size() == 1 ? 0 : element];
}

BodyLaw Body::law() const { return state_->law(); }

ElementKind Body::kind(Index element) const { return state_->kind_of(element); }

void Body::set_poisson(detail::Internal, double poisson) const {
  state_->poisson = {poisson};
  State::Scratch scratch;
  state_->refill_properties(scratch);
}

void Body::follow_mesh(detail::Internal, const BodyLaw& law) const {
  state_->poisson.assign(law.poisson.begin(), law.poisson.end());
  std::ranges::copy(law.anisotropy, state_->anisotropy.begin());
  std::ranges::copy(law.film, state_->film.begin());
  if (state_->film_matrices) state_->fill_film_matrices(state_->film_matrices);
  const bool is_first = !std::exchange(state_->has_moved, true);
  for (State::Block& block : state_->blocks) {
    if (!block.elements.empty()) block.own_mesh.nodes = mesh().nodes;
    if (is_first && block.connectivity) state_->fill_connectivity(block, block.connectivity);
  }
  state_->refill_properties(state_->scratch_for_moves);
}

int Body::point_count() const { return std::ranges::max_element(state_->blocks, {}, &State::Block::points)->points; }

Tensor Body::volumes(Tape& tape, DType dtype) const {
  return state_->read(tape, state_->volumes[dtype == DType::float64], "element volumes", {{1, element_count()}, dtype},
                      element_count() * sizeof(double), std::bind_front(&State::fill_volumes, state_.get()));
}

Tensor Body::point_volumes(detail::Internal, Tape& tape, DType dtype) const {
  const Shape shape{1, 1, 1, point_count(), element_count()};
  return state_->read(tape, state_->point_volumes[dtype == DType::float64], "Gauss point volumes", {shape, dtype},
                      shape.size() * sizeof(double), std::bind_front(&State::fill_point_volumes, state_.get()));
}

Tensor Body::corner_shares(detail::Internal, Tape& tape, DType dtype) const {
  return state_->read(tape, state_->corner_shares[dtype == DType::float64], "corner shares",
                      {{1, node_count(), 1}, dtype}, node_count() * sizeof(double),
                      std::bind_front(&State::fill_corner_shares, state_.get()));
}

Tensor Body::film_product(detail::Internal, const Tensor& u) const {
  State& state = *state_;
  const Index faces = std::ssize(state.film_faces), width = state.film_width(), batch = u.shape()[0];
  if (faces == 0) return {};
  Tape& tape = u.tape();
  const Tensor nodes = state.read(tape, state.film_nodes, "nodes of films", {{faces * width}, DType::int32},
                                  faces * width * sizeof(double), std::bind_front(&State::fill_film_nodes, &state));
  const Tensor matrices = state.read(tape, state.film_matrices, "films", {{1, faces, width, width}, DType::float64}, 0,
                                     std::bind_front(&State::fill_film_matrices, &state));
  const Tensor values = reshape(gather(slice(u, 2, 0, 1), 1, nodes), {batch, faces, 1, width});
  const Tensor flows = reshape(sum(cast(matrices, u.dtype()) * values, 3), {batch, -1, 1});
  return detail::with_zero_axes(scatter_add(flows, 1, nodes, node_count()));
}

std::vector<detail::ElementBlock> Body::blocks(detail::Internal, Tape& tape, DType dtype) const {
  std::vector<detail::ElementBlock> blocks;
  for (State::Block& block : state_->blocks) blocks.push_back(state_->read_block(tape, block, dtype));
  return blocks;
}

}  // namespace fempinn
