// The tables of element_operations.hpp, for eight-node hexahedra.
#include <algorithm>
#include <cstring>

#include <fempinn/fem/element_law.hpp>
#include <fempinn/fem/element_operations.hpp>
#include <fempinn/fem/element_tables.hpp>
#include <fempinn/fem/hex8/block_summaries.hpp>
#include <fempinn/fem/hex8/element_matrix.hpp>
#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/element_kinds.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {
namespace {

class Hex8Tables final : public TableWriter {
 public:
  Hex8Tables(const Mesh& mesh, const ElementRule& rule, bool has_material)
      : mesh_(mesh), rule_(rule), has_material_(has_material) {}

  std::array<Shape, 3> shapes() const override {
    const Index blocks = divide_up<Index>(mesh_.element_count(), element_block);
    const int rows = !has_material_                       ? property_row::material
                     : rule_.kind == ElementKind::listed  ? property_row::end
                     : has_incompatible_modes(rule_.kind) ? property_row::has_modes
                                                          : property_row::compliance;
    return {Shape{blocks, rows, element_block}, Shape{blocks, connectivity_rows, element_block},
            Shape{mesh_.node_count() + 1 + 8 * mesh_.element_count()}};
  }

  std::size_t scratch_bytes() const override {
    return piece * property_row::end * sizeof(double) + shapes()[2].size() * sizeof(std::int32_t);
  }

  void fill_properties(const Variable& table, const BodyLaw& law, std::vector<double>& scratch) const override {
    namespace row = property_row;
    Hex8Pack pack;
    const auto describe = [&](Index element, double* rows) {
      const auto shape = element_shape(mesh_, element);
      for (int k = 0; k < 21; ++k) rows[row::shape + k] = shape[1 + k / 3][k % 3];
      if (law.poisson.empty()) return;
      const auto material = unit_material(poisson_of(law, element));
      rows[row::material] = material.lambda;
      rows[row::material + 1] = material.mu;
      if (!has_incompatible_modes(rule_.kind)) return;
      const bool has_modes = has_incompatible_modes(element_kind_of(mesh_, rule_, element));
      if (rule_.kind == ElementKind::listed) {
        rows[row::has_modes] = has_modes ? 1 : 0;
        rows[row::projects] = projects_dilatation(element_kind_of(mesh_, rule_, element)) ? 1 : 0;
      }
      std::fill_n(rows + row::compliance, 45, 0);
      if (!has_modes) return;
      if (pack.lane_of(element) < 0) {
        pack.clear();
        for (Index next = element; next < std::min(element + Hex8Pack::lanes, mesh_.element_count()); ++next)
          pack.add(mesh_, next, poisson_of(law, next));
        pack.find_compliances(rule_.gauss_order);
      }
      pack.read_compliance(pack.lane_of(element), rows + row::compliance);
    };
    fill_blocks(table, scratch, describe, [](Index, double*) {});
  }

  void fill_connectivity(const Variable& table, std::span<const double> poisson, bool may_move) const override {
    const std::vector<BlockSummary> summaries = block_summaries(mesh_, poisson);
    std::vector<std::int32_t> scratch;
    fill_blocks(
        table, scratch, [&](Index element, std::int32_t* rows) { std::copy_n(&mesh_.elements[8 * element], 8, rows); },
        [&](Index first, std::int32_t* block) {
          BlockSummary summary = summaries[first / element_block];
          if (may_move) summary = {summary.reach, summary.highest_node, 0, static_cast<std::int32_t>(first)};
          std::memcpy(block + summary_row * element_block, &summary, sizeof summary);
        });
  }

  void fill_incidence(const Variable& table) const override {
    const Incidence lists = incidence(mesh_);
    table.write(lists.offsets);
    table.write(lists.corners, std::ssize(lists.offsets));
  }

 private:
  /// Fills a table [blocks, rows, element_block] from describe(element, its rows), and then finish(first element,
  /// block).
  template <class Value, class Describe, class Finish>
  void fill_blocks(const Variable& table, std::vector<Value>& values, const Describe& describe,
                   const Finish& finish) const {
    const int rows = static_cast<int>(table.shape()[1]);
    const Index padded = table.shape()[0] * element_block;
    values.resize(std::min(piece, padded) * rows);
    std::array<Value, property_row::end> column{};
    for (Index begin = 0; begin < padded; begin += piece) {
      const Index count = std::min(piece, padded - begin);
      for (Index k = 0; k < count; ++k) {
        if (begin + k < mesh_.element_count()) describe(begin + k, column.data());
        for (int row = 0; row < rows; ++row) {
          values[table_column(k, rows) + row * element_block] = column[row];
        }
      }
      for (Index k = 0; k < count; k += element_block) finish(begin + k, &values[k * rows]);
      table.write(std::span<const Value>(values.data(), count * rows), begin * rows);
    }
  }

  /// Tables go to the engine in pieces of this many elements, so that no second copy of them is ever whole.
  static constexpr Index piece = 32 * element_block;

  const Mesh& mesh_;
  ElementRule rule_;
  bool has_material_;
};

}  // namespace

std::unique_ptr<TableWriter> hex8_tables(const Mesh& mesh, const ElementRule& rule, bool has_material) {
  return std::make_unique<Hex8Tables>(mesh, rule, has_material);
}

}  // namespace fempinn::detail
