// The tables of cell_call.hpp.
#include <algorithm>
#include <numeric>

#include <fempinn/core/bisection.hpp>
#include <fempinn/core/pattern.hpp>
#include <fempinn/fem/element_tables.hpp>
#include <fempinn/fem/tabulated/cell_call.hpp>
#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {
namespace {

class CellTables final : public TableWriter {
 public:
  CellTables(const Mesh& mesh, std::span<const CellPoint> points);

  std::array<Shape, 3> shapes() const override {
    return {Shape{layout_.property_count()}, Shape{layout_.blocks(), layout_.connectivity_rows(), element_block},
            Shape{layout_.incidence_count()}};
  }
  std::size_t scratch_bytes() const override;
  void fill_properties(const Variable& table, std::span<const double> poisson,
                       std::vector<double>& scratch) const override;
  void fill_connectivity(const Variable& table, std::span<const double> poisson, bool may_move) const override;
  void fill_incidence(const Variable& table) const override;

 private:
  Index element_in(Index slot) const { return order_[std::min(slot, layout_.elements - 1)]; }

  const Mesh& mesh_;
  std::span<const CellPoint> points_;
  CellLayout layout_;
  std::vector<std::int32_t> order_;  ///< The element in each slot.
};

CellTables::CellTables(const Mesh& mesh, std::span<const CellPoint> points)
    : mesh_(mesh),
      points_(points),
      layout_{mesh.width, static_cast<int>(points.size()), mesh.node_count(), mesh.element_count()},
      order_(mesh.element_count()) {
  std::iota(order_.begin(), order_.end(), 0);
  bisect_into_groups(order_, centroids(mesh), element_block, [](std::span<const std::int32_t>) {});
}

std::size_t CellTables::scratch_bytes() const {
  return sizeof(std::int32_t) * 3 * layout_.incidence_count() +
         sizeof(double) * layout_.property_rows() * element_block;
}

void CellTables::fill_properties(const Variable& table, std::span<const double> poisson,
                                 std::vector<double>& scratch) const {
  scratch.resize(Index{layout_.property_rows()} * element_block);
  for (Index first = 0; first < layout_.elements; first += element_block) {
    for (int lane = 0; lane < element_block; ++lane) {
      const Index element = element_in(first + lane);
      Index row = 0;
      const auto put = [&](double value) { scratch[row++ * element_block + lane] = value; };
      const Isotropic<double> material =
          unit_material(poisson.empty() ? 0 : poisson[poisson.size() == 1 ? 0 : element]);
      put(material.lambda);
      put(material.mu);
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

std::unique_ptr<TableWriter> cell_tables(const Mesh& mesh, bool is_reduced) {
  return std::make_unique<CellTables>(mesh, cell_of(mesh, 0).points(is_reduced));
}

}  // namespace fempinn::detail
