#pragma once

#include <fempinn/fem/constraints/elimination.hpp>
#include <fempinn/fem/element_matrices.hpp>
#include <fempinn/linalg/grid.hpp>

namespace fempinn::detail {

/// Assembles P^T K P on the host, one chunk of rows at a time, from the matrices of a body's elements.
class StiffnessRows {
 public:
  /// Gives an element's matrix, and a factor for it.
  using ElementSource = FunctionRef<std::pair<const UnitStiffness*, double>(Index element)>;

  /// The elimination is borrowed. With `laplacian`, the body's own matrices are those of its vector Laplacian.
  StiffnessRows(const Body& body, const Elimination& elimination, bool laplacian, ThreadPool& pool);

  const Grid& grid() const { return grid_; }
  const Elimination& elimination() const { return elimination_; }
  /// [N, width]
  std::span<const std::uint8_t> free() const { return free_; }
  /// Takes the regions of the mesh's nodes, which may be empty. A node of no element is a region of its own.
  void set_regions(std::vector<std::int32_t> regions);

  /// Each of these serves as a RowSource. The first assembles the body's own matrices, for the moduli [E].
  void assemble(std::span<const double> young, Index chunk, RowVisitor visit) const;
  void assemble(ElementSource source, Index chunk, RowVisitor visit) const;
  /// The host memory that so many threads take to assemble.
  std::size_t scratch_bytes(int threads) const;

 private:
  class ChunkRows;
  StiffnessRows(const Body& body, const Elimination& elimination, const Pattern& reached, bool laplacian,
                ThreadPool& pool);

  Body body_;
  const Elimination& elimination_;
  bool laplacian_;
  std::vector<std::uint8_t> free_;
  Grid grid_;
  std::vector<std::int32_t> places_;  ///< Each node's place in Grid::chunks; -1 for one with no unknowns.
  Pattern chunk_elements_;
};

}  // namespace fempinn::detail
