#pragma once

#include <array>
#include <memory>

#include <fempinn/autodiff/engine.hpp>
#include <fempinn/mesh/mesh.hpp>

namespace fempinn {

/// Where a field has its values.
enum class Located { at_nodes, in_elements };

/// Carries fields between a mesh and the lattice [B, D, H, W, C] on which convolutions work. Both ways are linear and
/// differentiable. Their tables are made as a Body's are, and copies share them.
///
/// A mesh of eight-node hexahedra that is a block by its connectivity is its own lattice, of nodes or of elements. Any
/// other lies in a background lattice: weighted averages go in, and trilinear interpolation comes out.
class LatticeMap {
 public:
  /// The mesh is borrowed: it has to outlive the map and Engine::bind. A background lattice has a point about every
  /// `spacing` elements or, for a field at the nodes, about every `spacing` nodes.
  LatticeMap(Engine& engine, const Mesh& mesh, Located located = Located::at_nodes, double spacing = 1);
  LatticeMap(Engine&, Mesh&&, Located = Located::at_nodes, double = 1) = delete;

  /// D, H and W.
  const std::array<Index, 3>& extents() const;
  /// The extents for a nodal field on a valid mesh at a spacing of 1. It needs no engine.
  static std::array<Index, 3> extents_of(const Mesh& mesh);
  /// Whether the mesh is its own lattice.
  bool is_block() const;

  /// [B, N, C] or [B, E, C] to the lattice, which gets zeros away from the mesh.
  Tensor to_lattice(const Tensor& field) const;
  /// From the lattice to [B, N, C] or [B, E, C]. Nodes that no element uses get zeros.
  Tensor from_lattice(const Tensor& image) const;

  /// [1, D, H, W, 1]: how much of the cell around each point the mesh fills; about 1 inside, 1/2 on a face, 0 outside.
  Tensor occupancy(Tape& tape, DType dtype) const;
  /// [1, D, H, W, 1]: 1 at the points that either way reaches, and 0 at the others, which convolutions can then skip.
  /// It is an empty tensor where there are too few of those to save any time.
  Tensor support(Tape& tape, DType dtype) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace fempinn
