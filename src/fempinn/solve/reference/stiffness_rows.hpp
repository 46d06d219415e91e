#pragma once

#include <fempinn/fem/body.hpp>
#include <fempinn/linalg/grid.hpp>

namespace fempinn::detail {

/// [N, 3]: 1 where a node that some element uses is not held.
std::vector<std::uint8_t> free_unknowns(const Mesh& mesh, std::span<const std::uint8_t> fixed);

/// Assembles a body's stiffness matrix on the host, one chunk of rows at a time, or else its vector Laplacian.
class StiffnessRows {
 public:
  StiffnessRows(const Body& body, std::vector<std::uint8_t> free, bool laplacian, ThreadPool& pool);

  const Grid& grid() const { return grid_; }
  void set_regions(std::vector<std::int32_t> regions) { grid_.regions = std::move(regions); }
  std::span<const std::uint8_t> free() const { return free_; }

  /// A RowSource, for the moduli [E].
  void assemble(std::span<const double> young, Index chunk, RowVisitor visit) const;
  /// The host memory that so many threads take to assemble.
  std::size_t scratch_bytes(int threads) const;

 private:
  Body body_;
  bool laplacian_;
  std::vector<std::uint8_t> free_;
  Grid grid_;
  std::vector<std::int32_t> places_;  ///< Of each node in Grid::chunks; -1 for one with no unknowns.
  Pattern chunk_elements_;
};

}  // namespace fempinn::detail
