// The tables of cell_call.hpp.
#include <algorithm>
#include <numeric>

#include <fempinn/core/bisection.hpp>
#include <fempinn/core/pattern.hpp>
#include <fempinn/fem/element_law.hpp>
#include <fempinn/fem/element_strains.hpp>
#include <fempinn/fem/element_tables.hpp>
#include <fempinn/fem/tabulated/cell_call.hpp>
#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {
namespace {

class CellTables final : public TableWriter {
 public:
  CellTables(const Mesh& mesh, ElementKind kind, LawClass law);

  std::array<Shape, 3> shapes() const override {
    return {Shape{layout_.property_count()}, Shape{layout_.blocks(), layout_.connectivity_rows(), element_block},
            Shape{layout_.incidence_count()}};
  }
  std::size_t scratch_bytes() const override;
  void fill_properties(const Variable& table, const BodyLaw& law, std::vector<double>& scratch) const override;
  void fill_connectivity(const Variable& table, std::span<const double> poisson, bool may_move) const override;
  void fill_incidence(const Variable& table) const override;

 private:
  Index element_in(Index slot) const { return order_[std::min(slot, layout_.elements - 1)]; }

  void put_material(const BodyLaw& law, Index element, FunctionRef<void(double)> put) const;

  const Mesh& mesh_;
  ElementKind kind_;
  std::span<const CellPoint> points_;
  mutable ElementStrains strains_;
  CellLayout layout_;
  std::vector<std::int32_t> order_;  ///< The element in each slot.
};

CellTables::CellTables(const Mesh& mesh, ElementKind kind, LawClass law)
    : mesh_(mesh),
      kind_(kind),
      points_(cell_of(mesh, 0).points(kind == ElementKind::reduced)),
      layout_{mesh.width, static_cast<int>(points_.size()), mesh.node_count(), mesh.element_count(),
              CellLayout::material_rows_of(law, kind)},
      order_(mesh.element_count()) {
  std::iota(order_.begin(), order_.end(), 0);
  bisect_into_groups(order_, centroids(mesh), element_block, [](std::span<const std::int32_t>) {});
}

std::size_t CellTables::scratch_bytes() const {
  return sizeof(std::int32_t) * 3 * layout_.incidence_count() +
         sizeof(double) * layout_.property_rows() * element_block;
}

void CellTables::put_material(const BodyLaw& law, Index element, FunctionRef<void(double)> put) const {
  if (class_of(law, element) == LawClass::isotropic) {
    const auto [lambda, mu] = unit_material(poisson_of(law, element));
    put(lambda);
    return put(mu);
  }
  const UnitTensor tensor = tensor_of(law, element);
  if (law.unknown == Unknown::scalar) {
    for (int k = 0; k < 6; ++k) put(tensor[tensor_place(gradient_slots[k % 3], gradient_slots[(k + k / 3) % 3])]);
    return;
  }
  std::ranges::for_each(tensor, put);
  if (kind_ != ElementKind::incompatible) return;

  const ElementNodes nodes(mesh_, element);
  const Frame<double> centre = nodes.frame_at(nodes.cell().centre());
  for (const Point& normal : centre.normals.values) std::ranges::for_each(normal.values, put);
  strains_.compute(mesh_, element, kind_, false);
  double* stiffness = strains_.stiffness({&tensor, 1}, strains_.unknowns());
  condense(stiffness, strains_.stride(), 0, strains_.modes());
  for (int row = 0; row < strains_.modes(); ++row) {
    std::array<double, ElementStrains::most_modes> column{};
    column[row] = 1;
    solve_condensed(stiffness, strains_.stride(), strains_.modes(), column.data());
    std::for_each_n(column.begin(), row + 1, put);
  }
}

void CellTables::fill_properties(const Variable& table, const BodyLaw& law, std::vector<double>& scratch) const {
  scratch.resize(Index{layout_.property_rows()} * element_block);
  for (Index first = 0; first < layout_.elements; first += element_block) {
    for (int lane = 0; lane < element_block; ++lane) {
      const Index element = element_in(first + lane);
      Index row = 0;
      const auto put = [&](double value) { scratch[row++ * element_block + lane] = value; };
      put_material(law, element, put);
      const ElementNodes nodes(mesh_, element);
      for (const CellPoint& point : points_) {
        const Frame<double> frame = nodes.frame_at(point);
        for (int k = 0; k < 9; ++k) put(frame.normals[k / 3][k % 3] / frame.jacobian);
        put(point.weight * frame.jacobian);
      }
    }
    table.write(scratch, first * layout_.property_rows());
  }

  scratch.clear();
  for (const CellPoint& point : points_) {
    for (int a = 0; a < layout_.cell_nodes; ++a) {
      const Point& slope = point.slopes[a];
      scratch.insert(scratch.end(), {slope[0], slope[1], slope[2], point.values[a], point.fit[a]});
    }
  }
  table.write(scratch, layout_.basis_offset());
}

void CellTables::fill_connectivity(const Variable& table, std::span<const double> /*poisson*/,
                                   bool /*may_move*/) const {
  const int rows = layout_.connectivity_rows(), count = layout_.cell_nodes;
  std::vector<std::int32_t> values(table.shape().size());
  for (Index slot = 0; slot < layout_.blocks() * element_block; ++slot) {
    std::int32_t* column = &values[table_column(slot, rows)];
    std::int32_t& highest = values[table_column(slot & -element_block, rows) + Index{count + 1} * element_block];
    for (int a = 0; a < count; ++a) {
      column[a * element_block] = mesh_.nodes_of(element_in(slot))[a];
      highest = std::max(highest, column[a * element_block]);
    }
    column[count * element_block] = slot < layout_.elements ? order_[slot] : -1;
  }
  table.write(values);
}

void CellTables::fill_incidence(const Variable& table) const {
  Pattern chunk_nodes;
  chunk_nodes.columns.reserve(mesh_.elements.size());
  for (Index slot = 0; slot < layout_.elements; ++slot) {
    const auto nodes = mesh_.nodes_of(order_[slot]);
    chunk_nodes.columns.insert(chunk_nodes.columns.end(), nodes.begin(), nodes.end());
    if ((slot + 1) % CellLayout::chunk == 0 || slot + 1 == layout_.elements) chunk_nodes.end_row();
  }
  std::vector<std::int32_t> positions;
  table.write(chunk_nodes.transposed(layout_.nodes, &positions).starts);
  table.write(positions, layout_.nodes + 1);

  Pattern rounds = disjoint_rounds(chunk_nodes, layout_.nodes);
  rounds.starts.resize(layout_.chunks() + 1, rounds.starts.back());
  table.write(rounds.starts, layout_.rounds_offset());
  table.write(rounds.columns, layout_.rounds_offset() + layout_.chunks() + 1);
}

}  // namespace

std::unique_ptr<TableWriter> cell_tables(const Mesh& mesh, ElementKind kind, LawClass law) {
  return std::make_unique<CellTables>(mesh, kind, law);
}

}  // namespace fempinn::detail
