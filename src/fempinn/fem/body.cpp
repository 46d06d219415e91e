#include <fempinn/fem/body.hpp>

#include <algorithm>
#include <cstring>

#include <fempinn/core/fail.hpp>
#include <fempinn/fem/block_summaries.hpp>
#include <fempinn/fem/element_geometry.hpp>
#include <fempinn/fem/element_matrix.hpp>
#include <fempinn/fem/element_operations.hpp>
#include <fempinn/fem/isotropic.hpp>

namespace fempinn {

struct Body::State : std::enable_shared_from_this<State> {
  State(Engine& engine, const Mesh& mesh, const ElementRule& rule) : engine(engine), mesh(mesh), rule(rule) {}

  Engine& engine;
  const Mesh& mesh;
  ElementRule rule;
  std::vector<double> poisson;  ///< [E], one for all, or empty.

  Variable connectivity, incidence;
  std::array<Variable, 2> properties, volumes, point_volumes, corner_shares;  ///< In float32 and float64.

  /// Tables go to the engine in pieces of this many elements, so that no second copy of them is ever whole.
  static constexpr Index piece = 32 * detail::element_block;
  static constexpr std::size_t piece_bytes = piece * detail::property_row::end * sizeof(double);

  double poisson_of(Index element) const { return poisson[poisson.size() == 1 ? 0 : element]; }

  ElementKind kind_of(Index element) const {
    return rule.kind == ElementKind::listed ? mesh.element_kinds[element] : rule.kind;
  }

  /// Makes the table if this is its first use.
  Tensor read(Tape& tape, Variable& table, const char* name, const TensorType& type,
              void (State::*fill)(const Variable&) const, std::size_t scratch_bytes) {
    if (!table) {
      table = engine.variable(name, Role::mesh, type.shape, type.dtype);
      engine.defer([self = shared_from_this(), table, fill] { (*self.*fill)(table); }, scratch_bytes);
    }
    return tape.read(table);
  }

  /// Fills a table [blocks, rows, element_block] from describe(element, its rows), and then finish(first element,
  /// block).
  template <class Value, class Describe, class Finish>
  void fill_blocks(const Variable& table, const Describe& describe, const Finish& finish) const {
    const int rows = static_cast<int>(table.shape()[1]);
    const Index padded = table.shape()[0] * detail::element_block;
    std::vector<Value> values(std::min(piece, padded) * rows), column(rows);
    for (Index begin = 0; begin < padded; begin += piece) {
      const Index count = std::min(piece, padded - begin);
      for (Index k = 0; k < count; ++k) {
        if (begin + k < mesh.element_count()) describe(begin + k, column.data());
        for (int row = 0; row < rows; ++row) {
          values[detail::table_column(k, rows) + row * detail::element_block] = column[row];
        }
      }
      for (Index k = 0; k < count; k += detail::element_block) finish(begin + k, &values[k * rows]);
      table.write(std::span<const Value>(values.data(), count * rows), begin * rows);
    }
  }

  void fill_properties(const Variable& table) const {
    namespace row = detail::property_row;
    const auto describe = [&](Index element, double* rows) {
      const auto shape = detail::element_shape(mesh, element);
      for (int k = 0; k < 21; ++k) rows[row::shape + k] = shape[1 + k / 3][k % 3];
      if (poisson.empty()) return;
      const auto material = detail::unit_material(poisson_of(element));
      rows[row::material] = material.lambda;
      rows[row::material + 1] = material.mu;
      if (!detail::has_incompatible_modes(rule.kind)) return;
      const bool has_modes = detail::has_incompatible_modes(kind_of(element));
      if (rule.kind == ElementKind::listed) {
        rows[row::has_modes] = has_modes ? 1 : 0;
        rows[row::projects] = detail::projects_dilatation(kind_of(element)) ? 1 : 0;
      }
      std::array<double, 45> compliance{};
      if (has_modes) compliance = detail::incompatible_compliance(mesh, element, poisson_of(element), rule.gauss_order);
      std::copy(compliance.begin(), compliance.end(), rows + row::compliance);
    };
    fill_blocks<double>(table, describe, [](Index, double*) {});
  }

  void fill_connectivity(const Variable& table) const {
    const std::vector<detail::BlockSummary> summaries = detail::block_summaries(mesh, poisson);
    fill_blocks<std::int32_t>(
        table, [&](Index element, std::int32_t* rows) { std::copy_n(&mesh.elements[8 * element], 8, rows); },
        [&](Index first, std::int32_t* block) {
          const detail::BlockSummary& summary = summaries[first / detail::element_block];
          std::memcpy(block + detail::summary_row * detail::element_block, &summary, sizeof summary);
        });
  }

  void fill_incidence(const Variable& table) const {
    const detail::Incidence lists = detail::incidence(mesh);
    table.write(lists.offsets);
    table.write(lists.corners, std::ssize(lists.offsets));
  }

  void fill_volumes(const Variable& table) const {
    std::vector<double> values(mesh.element_count());
    for (Index element = 0; element < mesh.element_count(); ++element) {
      values[element] = detail::element_volume(detail::element_shape(mesh, element), rule.gauss_order);
    }
    table.write(values);
  }

  void fill_point_volumes(const Variable& table) const {
    std::vector<double> values(table.shape().size());
    for (Index element = 0; element < mesh.element_count(); ++element) {
      const auto shape = detail::element_shape(mesh, element);
      Index place = element;
      for (const auto& point : detail::gauss_rule(rule.gauss_order)) {
        values[place] = point.weight * frame_at(shape, point.at).jacobian;
        place += mesh.element_count();
      }
    }
    table.write(values);
  }

  void fill_corner_shares(const Variable& table) const {
    std::vector<double> shares(mesh.node_count());
    for (const Index node : mesh.elements) ++shares[node];
    for (double& share : shares) share = share > 0 ? 1 / share : 0;
    table.write(shares);
  }
};

Body::Body(Engine& engine, const Mesh& mesh, const ElementRule& rule, std::span<const double> poisson)
    : state_(std::make_shared<State>(engine, mesh, rule)) {
  detail::gauss_rule(rule.gauss_order);
  validate(mesh, "Body", rule.gauss_order);
  if (poisson.empty()) {
    if (rule.kind != ElementKind::full) detail::refuse("elements other than `full` need a Poisson's ratio");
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
}

Engine& Body::engine() const { return state_->engine; }
const Mesh& Body::mesh() const { return state_->mesh; }
const ElementRule& Body::rule() const { return state_->rule; }
bool Body::has_material() const { return !state_->poisson.empty(); }

double Body::poisson(Index element) const {
  if (!has_material()) detail::refuse("the body has no Poisson's ratio");
  return state_->poisson_of(element);
}

ElementKind Body::kind(Index element) const { return state_->kind_of(element); }

void Body::set_poisson(detail::Internal, double poisson) const {
  state_->poisson = {poisson};
  for (const Variable& table : state_->properties) {
    if (table) state_->fill_properties(table);
  }
}

Tensor Body::volumes(Tape& tape, DType dtype) const {
  return state_->read(tape, state_->volumes[dtype == DType::float64], "element volumes", {{1, element_count()}, dtype},
                      &State::fill_volumes, element_count() * sizeof(double));
}

Tensor Body::point_volumes(detail::Internal, Tape& tape, DType dtype) const {
  const Shape shape{1, 1, 1, detail::gauss_rule(rule().gauss_order).count, element_count()};
  return state_->read(tape, state_->point_volumes[dtype == DType::float64], "Gauss point volumes", {shape, dtype},
                      &State::fill_point_volumes, shape.size() * sizeof(double));
}

Tensor Body::corner_shares(detail::Internal, Tape& tape, DType dtype) const {
  return state_->read(tape, state_->corner_shares[dtype == DType::float64], "corner shares",
                      {{1, node_count(), 1}, dtype}, &State::fill_corner_shares, node_count() * sizeof(double));
}

detail::ElementTables Body::tables(detail::Internal, Tape& tape, DType dtype) const {
  using detail::element_block;
  const Index blocks = detail::divide_up<Index>(element_count(), element_block);
  const int rows = !has_material()                               ? detail::property_row::material
                   : rule().kind == ElementKind::listed          ? detail::property_row::end
                   : detail::has_incompatible_modes(rule().kind) ? detail::property_row::has_modes
                                                                 : detail::property_row::compliance;
  const TensorType incidence{{node_count() + 1 + 8 * element_count()}, DType::int32};
  return {
      state_->read(tape, state_->properties[dtype == DType::float64], "element properties",
                   {{blocks, rows, element_block}, dtype}, &State::fill_properties, State::piece_bytes),
      state_->read(tape, state_->connectivity, "element nodes",
                   {{blocks, detail::connectivity_rows, element_block}, DType::int32}, &State::fill_connectivity,
                   State::piece_bytes + node_count() * sizeof(std::int32_t) + blocks * sizeof(detail::BlockSummary)),
      state_->read(tape, state_->incidence, "elements by node", incidence, &State::fill_incidence, incidence.bytes())};
}

}  // namespace fempinn
