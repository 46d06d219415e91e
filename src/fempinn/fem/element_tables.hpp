#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include <fempinn/autodiff/variable.hpp>
#include <fempinn/fem/body_law.hpp>
#include <fempinn/fem/unit_tensor.hpp>
#include <fempinn/mesh/mesh.hpp>

namespace fempinn::detail {

/// Lays out and fills the three tables that the element operations read, for a mesh of one cell.
class TableWriter {
 public:
  virtual ~TableWriter() = default;

  /// The shapes of the tables, in the order of element_input.
  virtual std::array<Shape, 3> shapes() const = 0;
  /// Bounds the host memory that filling any of them takes.
  virtual std::size_t scratch_bytes() const = 0;

  /// The law is that of this mesh's elements. It allocates only to grow its scratch.
  virtual void fill_properties(const Variable& table, const BodyLaw& law, std::vector<double>& scratch) const = 0;
  /// If the mesh `may_move`, the table promises the kernels nothing about the elements' shapes.
  virtual void fill_connectivity(const Variable& table, std::span<const double> poisson, bool may_move) const = 0;
  virtual void fill_incidence(const Variable& table) const = 0;
};

/// The mesh is borrowed.
std::unique_ptr<TableWriter> hex8_tables(const Mesh& mesh, const ElementRule& rule, bool has_material);
std::unique_ptr<TableWriter> cell_tables(const Mesh& mesh, ElementKind kind, LawClass law);

}  // namespace fempinn::detail
